add_executable(demo main.cpp)
target_link_libraries(demo PRIVATE mobius::mobius nlohmann_json::nlohmann_json)

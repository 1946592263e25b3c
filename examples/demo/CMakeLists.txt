add_executable(demo main.cpp)
target_link_libraries(demo PRIVATE mobius::compiled nlohmann_json::nlohmann_json)

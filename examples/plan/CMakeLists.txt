add_executable(plan main.cpp)
target_link_libraries(plan PRIVATE mobius::compiled nlohmann_json::nlohmann_json)

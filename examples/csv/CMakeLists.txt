find_package(Arrow REQUIRED)
add_executable(csv main.cpp)
target_link_libraries(csv PRIVATE mobius::compiled Arrow::arrow_shared)

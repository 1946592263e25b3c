# An example may link mobius::compiled and nlohmann_json::nlohmann_json, and include "common/...".
mobius_require(nlohmann_json)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

add_custom_target(all_examples)
foreach(example IN LISTS MOBIUS_EXAMPLES)
  add_subdirectory(${example})
  get_directory_property(targets DIRECTORY ${example} BUILDSYSTEM_TARGETS)
  add_dependencies(all_examples ${targets})
endforeach()

# An example may link mobius::mobius and nlohmann_json::nlohmann_json, and include "common/...".
mobius_require(nlohmann_json)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

foreach(example IN LISTS MOBIUS_EXAMPLES)
  add_subdirectory(${example})
endforeach()

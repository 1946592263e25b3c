mobius_require(Catch2)
mobius_require(nlohmann_json)
if(Catch2_DIR)
  include(${Catch2_DIR}/Catch.cmake)
else() # It was fetched.
  include(${Catch2_SOURCE_DIR}/extras/Catch.cmake)
endif()

set(MOBIUS_SHARED_DATA ${PROJECT_SOURCE_DIR}/../shared/data CACHE PATH
    "The reference data; tests that read it are skipped when it is absent")

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE . ../examples)
target_compile_definitions(test_support INTERFACE MOBIUS_SHARED_DATA="${MOBIUS_SHARED_DATA}")
target_link_libraries(test_support INTERFACE mobius::compiled nlohmann_json::nlohmann_json)

# The *_test.cpp files of a folder become the program test_<folder>. They are compiled as one unit,
# since most of the time goes into the headers that they share.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    set(name top)
  endif()
  if(NOT TARGET test_${name})
    add_executable(test_${name})
    set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_link_libraries(test_${name} PRIVATE test_support Catch2::Catch2WithMain)
    catch_discover_tests(test_${name} TEST_PREFIX ${name}:
                         PROPERTIES LABELS ${name} SKIP_RETURN_CODE 4 TIMEOUT 600)
  endif()
  target_sources(test_${name} PRIVATE ${source})
endforeach()

# Programs with their own main: soak/<name>.cpp becomes soak_<name>, and fuzz/<name>.cpp becomes
# fuzz_<name>. `long_running` builds them all.
add_custom_target(long_running)
file(GLOB sources CONFIGURE_DEPENDS soak/*.cpp fuzz/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME kind)
  cmake_path(GET source STEM name)
  set(target ${kind}_${name})
  if(kind STREQUAL "soak")
    add_executable(${target} EXCLUDE_FROM_ALL ${source})
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_executable(${target} EXCLUDE_FROM_ALL ${source})
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else() # Without libFuzzer it can be compiled, but not linked.
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(${target} PRIVATE test_support)
  add_dependencies(long_running ${target})
endforeach()

add_subdirectory(package)

cmake_minimum_required(VERSION 3.21...3.25)
project(mobius VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "The sparse Möbius transform of a black-box function")

option(MOBIUS_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(MOBIUS_FETCH_DEPENDENCIES "Download the dependencies that are not installed" OFF)

# mobius_require(<Eigen3|Catch2|nlohmann_json|benchmark>) finds a dependency or, when allowed,
# fetches a pinned version.
function(mobius_require package)
  # The target, the oldest version that works, the repository, and the commit to fetch.
  set(Eigen3 Eigen3::Eigen 3.4 https://gitlab.com/libeigen/eigen.git
      bc3b39870ecb690a623a3f49149a358b95c5781d) # 5.0.1
  set(Catch2 Catch2::Catch2WithMain 3.7.1 https://github.com/catchorg/Catch2.git
      fa43b77429ba76c462b1898d6cd2f2d7a9416b14) # 3.7.1
  set(nlohmann_json nlohmann_json::nlohmann_json 3.11 https://github.com/nlohmann/json.git
      9cca280a4d0ccf0c08f47a99aa71d1b0e52f8d03) # 3.11.3
  set(benchmark benchmark::benchmark 1.7 https://github.com/google/benchmark.git
      192ef10025eb2c4cdd392bc502f0c852196baa48) # 1.9.5
  list(POP_FRONT ${package} target oldest repository commit)
  if(TARGET ${target})
    return()
  endif()

  if(package STREQUAL "Eigen3")
    # Eigen 5 refuses a request for version 3.4, so its version is checked afterwards.
    find_package(Eigen3 QUIET NO_MODULE)
    if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS oldest)
      message(FATAL_ERROR "Missing dependency: Eigen ${oldest} or later (found ${Eigen3_VERSION}).")
    endif()
  else()
    find_package(${package} ${oldest} QUIET NO_MODULE)
  endif()
  if(${package}_FOUND)
    return()
  elseif(NOT MOBIUS_FETCH_DEPENDENCIES)
    message(FATAL_ERROR "Missing dependency: ${package} ${oldest} or later. Install it, add its "
                        "prefix to CMAKE_PREFIX_PATH, or pass -DMOBIUS_FETCH_DEPENDENCIES=ON.")
  endif()

  include(FetchContent)
  set(source GIT_REPOSITORY ${repository} GIT_TAG ${commit} GIT_SUBMODULES_RECURSE OFF)
  if(package STREQUAL "Eigen3")
    # Only its headers: Eigen's own CMakeLists.txt would add its install rules to ours.
    FetchContent_Declare(Eigen3 ${source} SOURCE_SUBDIR Eigen)
    FetchContent_MakeAvailable(Eigen3)
    add_library(Eigen3::Eigen INTERFACE IMPORTED GLOBAL)
    target_include_directories(Eigen3::Eigen INTERFACE ${eigen3_SOURCE_DIR})
    return()
  endif()
  set(JSON_SystemInclude ON)
  set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
  set(BENCHMARK_ENABLE_INSTALL OFF CACHE BOOL "")
  set(BENCHMARK_ENABLE_WERROR OFF CACHE BOOL "")
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF) # Keeps their sources away from clang-tidy.
  set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -w")
  FetchContent_Declare(${package} ${source})
  FetchContent_MakeAvailable(${package})
endfunction()

find_package(Threads REQUIRED)
mobius_require(Eigen3)

include(GNUInstallDirs)
add_library(mobius INTERFACE)
add_library(mobius::mobius ALIAS mobius)
target_compile_features(mobius INTERFACE cxx_std_20)
target_include_directories(mobius INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(mobius INTERFACE Threads::Threads Eigen3::Eigen)

if(MOBIUS_INSTALL)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/mobius)
  file(CONFIGURE OUTPUT mobiusConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Eigen3 NO_MODULE)
include("${CMAKE_CURRENT_LIST_DIR}/mobiusTargets.cmake")
get_target_property(mobius_include mobius::mobius INTERFACE_INCLUDE_DIRECTORIES)
include("${mobius_include}/mobius/compiled.cmake")
]])
  write_basic_package_version_file(mobiusConfigVersion.cmake COMPATIBILITY SameMinorVersion
                                   ARCH_INDEPENDENT)
  install(DIRECTORY include/mobius TYPE INCLUDE)
  install(FILES LICENSE TYPE DOC)
  install(TARGETS mobius EXPORT mobiusTargets)
  install(EXPORT mobiusTargets NAMESPACE mobius:: DESTINATION ${package_dir})
  install(FILES ${PROJECT_BINARY_DIR}/mobiusConfig.cmake
                ${PROJECT_BINARY_DIR}/mobiusConfigVersion.cmake DESTINATION ${package_dir})
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  include(include/mobius/compiled.cmake)
  return()
endif()

# What follows builds the project's own programs. A consumer sees none of it.
option(BUILD_TESTING "Build the tests" ON)
option(MOBIUS_BENCHMARKS "Build the benchmarks" OFF)
option(MOBIUS_MANUAL "Test the programs in README.md and docs/tutorial.md" OFF)
set(MOBIUS_EXAMPLES "" CACHE STRING "The folders of examples/ to build, as a list")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT MSVC)
  # Without a build type, compile as users do: at plain -O2.
  add_compile_options(-Wall -Wextra -Wpedantic $<$<CONFIG:>:-O2>)
endif()
include(include/mobius/compiled.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MOBIUS_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(MOBIUS_EXAMPLES)
  add_subdirectory(examples)
endif()

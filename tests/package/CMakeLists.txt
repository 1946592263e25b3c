# Checks of the library as its users meet it.

# `headers_alone` compiles each header in a unit of its own.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/*.hpp)
add_library(headers_alone OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(headers_alone PRIVATE mobius::mobius nlohmann_json::nlohmann_json)
set_target_properties(headers_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(headers_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
endforeach()

# A consumer outside the checkout, by each way of getting the library.
foreach(route find_package add_subdirectory FetchContent)
  add_test(NAME "package: ${route}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${route}
           -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DEigen3_DIR=${Eigen3_DIR})
  set_tests_properties("package: ${route}" PROPERTIES LABELS package COST 100)
endforeach()

add_test(NAME "package: a wrong callable gives a short error"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wrong_callable.sh ${CMAKE_CXX_COMPILER}
                 -I${PROJECT_SOURCE_DIR}/include -DMOBIUS_COMPILED)
set_tests_properties("package: a wrong callable gives a short error" PROPERTIES LABELS package)

foreach(flag -ffast-math -Ofast -ffinite-math-only)
  add_test(NAME "package: ${flag} is refused with the reason"
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -w ${flag} -E -o /dev/null -x c++
                   -I${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/mobius/core/mask.hpp)
  set_tests_properties("package: ${flag} is refused with the reason" PROPERTIES LABELS package
                       PASS_REGULAR_EXPRESSION "error.*mobius needs NaN")
endforeach()

# Those tests compile their own sources. This target shows them to clang-tidy, and gives
# `./dev test package` something to build.
add_custom_target(test_package)
add_library(package_sources OBJECT EXCLUDE_FROM_ALL consumer/main.cpp consumer/other.cpp
            wrong_callable.cpp)
target_link_libraries(package_sources PRIVATE mobius::mobius)
target_compile_definitions(package_sources PRIVATE EVERY_METHOD)

# Each ```cpp block of the manual that holds a main becomes a program and a test.
if(NOT MOBIUS_MANUAL)
  return()
endif()
add_custom_target(test_manual)
foreach(page README.md docs/tutorial.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  file(READ ${PROJECT_SOURCE_DIR}/${page} text)
  cmake_path(GET page STEM stem)
  set(count 0)
  while(text MATCHES "```cpp\n(.*)")
    set(text "${CMAKE_MATCH_1}")
    string(FIND "${text}" "```" end)
    string(SUBSTRING "${text}" 0 ${end} code)
    if(code MATCHES "int main\\(")
      math(EXPR count "${count} + 1")
      set(name manual_${stem}_${count})
      file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@code@" @ONLY)
      add_executable(${name} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
      target_link_libraries(${name} PRIVATE mobius::compiled nlohmann_json::nlohmann_json)
      set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
      add_dependencies(test_manual ${name})
      add_test(NAME "manual: ${page}, program ${count}" COMMAND ${name})
      set_tests_properties("manual: ${page}, program ${count}" PROPERTIES LABELS manual)
    endif()
  endwhile()
  if(count EQUAL 0)
    message(FATAL_ERROR "${page} has no ```cpp block with a main.")
  endif()
endforeach()

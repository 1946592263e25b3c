# Defines mobius::compiled from the headers beside this file, in a checkout or where installed. It is
# built by the project that links it, so that both use one compiler and one standard library.
if(TARGET mobius_compiled)
  return()
endif()

add_library(mobius_compiled STATIC EXCLUDE_FROM_ALL)
add_library(mobius::compiled ALIAS mobius_compiled)
target_link_libraries(mobius_compiled PUBLIC mobius::mobius)
target_compile_definitions(mobius_compiled PUBLIC MOBIUS_COMPILED)
set_target_properties(mobius_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                 VISIBILITY_INLINES_HIDDEN ON)
if(NOT MSVC) # Its Debug checks exclude optimisation.
  target_compile_options(mobius_compiled PRIVATE $<$<CONFIG:,Debug>:-O2>)
endif()

foreach(mobius_unit fit/fit search/search peeling/peeling fit/curve dense/dense transform
                    peeling/peeling_decoder peeling/detection query/entry io/summary)
  set(mobius_source ${CMAKE_CURRENT_BINARY_DIR}/mobius_compiled/${mobius_unit}.cpp)
  file(CONFIGURE OUTPUT ${mobius_source} CONTENT
       "#include <mobius/${mobius_unit}.hpp>\n#include <mobius/${mobius_unit}.ipp>\n")
  target_sources(mobius_compiled PRIVATE ${mobius_source})
endforeach()

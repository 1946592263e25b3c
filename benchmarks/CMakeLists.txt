# Each <name>.cpp becomes the program bench_<name>.
mobius_require(benchmark)
mobius_require(nlohmann_json)

add_custom_target(all_benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  add_dependencies(all_benchmarks bench_${name})
  target_include_directories(bench_${name} PRIVATE ../tests ../examples)
  target_compile_definitions(bench_${name} PRIVATE
                             MOBIUS_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
  target_link_libraries(bench_${name} PRIVATE mobius::compiled benchmark::benchmark
                                              nlohmann_json::nlohmann_json)
endforeach()

# The kernel's yardstick gets the compiler's best effort.
target_sources(bench_kernel PRIVATE kernel/textbook.cpp)
set_source_files_properties(kernel/textbook.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native")

# Asking pkg-config avoids the compiler wrapper, which may name a compiler that is not installed.
find_package(PkgConfig REQUIRED)
pkg_check_modules(open_mpi REQUIRED IMPORTED_TARGET ompi-c)
add_executable(mpi main.cpp)
target_link_libraries(mpi PRIVATE mobius::compiled nlohmann_json::nlohmann_json PkgConfig::open_mpi)
target_compile_definitions(mpi PRIVATE OMPI_SKIP_MPICXX)

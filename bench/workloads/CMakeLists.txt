find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

# CLI11 and JSON are slow to compile, so they are compiled once, here. They run outside the measured loops.
add_library(workload_common STATIC common/main.cpp common/options.cpp common/report.cpp)
target_include_directories(workload_common PUBLIC .)
target_link_libraries(workload_common PUBLIC Threads::Threads PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Without these a compiler may merge malloc and memset into calloc, and clang calls unsized delete.
target_compile_options(workload_common PRIVATE -O1 INTERFACE -fno-builtin-malloc -fno-builtin-calloc
                       -fno-builtin-realloc -fno-builtin-free -fsized-deallocation)

# Every file here is a workload, so that adding one takes no change to the build.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_bench_program(${name} ${source})
  if(NOT name STREQUAL startup)
    target_link_libraries(bench_${name} PRIVATE workload_common)
  endif()
endforeach()

target_link_libraries(bench_locks PRIVATE arena_core)
target_link_libraries(bench_private PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(bench_startup PRIVATE .)
link_only_libc(bench_startup)

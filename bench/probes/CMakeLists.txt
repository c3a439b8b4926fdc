# Libraries that are preloaded ahead of the allocator, in runs that are not timed.
foreach(name IN ITEMS latency witness)
  add_library(bench_${name} MODULE ${name}.cpp)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE ${CMAKE_DL_LIBS})
  link_only_libc(bench_${name})
endforeach()
target_include_directories(bench_witness PRIVATE ${PROJECT_SOURCE_DIR}/alloc/include)
target_compile_options(bench_latency PRIVATE -fno-builtin -fsized-deallocation)

# This one is an allocator itself.
add_library(bench_slowed MODULE EXCLUDE_FROM_ALL slowed.cpp)
set_target_properties(bench_slowed PROPERTIES OUTPUT_NAME slowed)
target_link_libraries(bench_slowed PRIVATE -Wl,--whole-archive arena_static -Wl,--no-whole-archive)

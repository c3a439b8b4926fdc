# The target `contention` counts the allocator's atomic operations and its writes to shared cache lines, on three of the
# bench's workloads. It is a measurement and no test, so nothing here is built unless it is asked for.
if(NOT ARENA_BUILD_BENCH)
  return()
endif()

# The library's own sources, with ThreadSanitizer's instrumentation and without its runtime.
set(alloc ${PROJECT_SOURCE_DIR}/alloc)
get_target_property(layer_sources arena_layers SOURCES)
get_target_property(library_sources arena SOURCES)
list(FILTER library_sources INCLUDE REGEX "\\.cpp$")
list(TRANSFORM library_sources PREPEND ${alloc}/ REGEX "^[^/]")
add_library(counted_objects OBJECT EXCLUDE_FROM_ALL ${layer_sources} ${library_sources})
configure_as_allocator(counted_objects)
target_include_directories(counted_objects PRIVATE ${alloc})
target_compile_options(counted_objects PRIVATE -fsanitize=thread -g1 -w)

add_library(arena_counted MODULE EXCLUDE_FROM_ALL counting.cpp $<TARGET_OBJECTS:counted_objects>)
configure_as_allocator(arena_counted)
target_include_directories(arena_counted PRIVATE ${alloc})
target_link_options(arena_counted PRIVATE -pthread
  LINKER:--version-script=${alloc}/exports.map,--no-undefined,--as-needed,-z,now,-z,initfirst)

add_executable(sparse_large EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/workloads/large.cpp)
set_target_properties(sparse_large PROPERTIES OUTPUT_NAME large)
target_compile_options(sparse_large PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/touch_ends.hpp)
target_link_libraries(sparse_large PRIVATE workload_common)

add_custom_target(contention USES_TERMINAL
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/count.py $<TARGET_FILE:arena_counted>
          $<TARGET_FILE:bench_handoff> $<TARGET_FILE:bench_server> $<TARGET_FILE:sparse_large>)

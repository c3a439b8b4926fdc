# Two measurements on the bench's workloads, neither of which is built unless it is asked for. The target `contention`
# counts the allocator's atomic operations and its writes to shared cache lines. The target `scaling` records its locks
# and simulates 64 cores; see docs/scaling.md.
add_plain_test(internal.simulation python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/simulate_test.py)
if(NOT ARENA_BUILD_BENCH)
  return()
endif()

set(alloc ${PROJECT_SOURCE_DIR}/alloc)
get_target_property(layer_sources arena_layers SOURCES)
get_target_property(library_sources arena SOURCES)
list(FILTER library_sources INCLUDE REGEX "\\.cpp$")
list(TRANSFORM library_sources PREPEND ${alloc}/ REGEX "^[^/]")
set_source_files_properties(${library_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(${alloc}/api/cxx_runtime_found.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)

# The library's own sources as NAME_objects, and with one more file as the library arena_NAME.
function(add_instrumented name source)
  add_library(${name}_objects OBJECT EXCLUDE_FROM_ALL ${layer_sources} ${library_sources})
  add_library(arena_${name} MODULE EXCLUDE_FROM_ALL ${source} $<TARGET_OBJECTS:${name}_objects>)
  foreach(target IN ITEMS ${name}_objects arena_${name})
    configure_as_allocator(${target})
    target_include_directories(${target} PRIVATE ${alloc})
  endforeach()
  compile_allocator_as_one_unit(${name}_objects)
  set_target_properties(${name}_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # linted in other targets
  target_link_libraries(arena_${name} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(arena_${name} PRIVATE -pthread
    LINKER:--version-script=${alloc}/exports.map,--no-undefined,--as-needed,-z,now,-z,nodelete,-z,initfirst)
endfunction()

# With ThreadSanitizer's instrumentation and without its runtime.
add_instrumented(counted counting.cpp)
target_compile_options(counted_objects PRIVATE -fsanitize=thread -g1 -w)

add_instrumented(recorded recording.cpp)
target_include_directories(recorded_objects BEFORE PRIVATE shadow)
target_include_directories(arena_recorded BEFORE PRIVATE shadow)

add_executable(sparse_large EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/workloads/large.cpp)
set_target_properties(sparse_large PROPERTIES OUTPUT_NAME large)
target_compile_options(sparse_large PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/touch_ends.hpp)
target_link_libraries(sparse_large PRIVATE workload_common)

add_custom_target(contention USES_TERMINAL
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/count.py $<TARGET_FILE:arena_counted>
          $<TARGET_FILE:bench_handoff> $<TARGET_FILE:bench_server> $<TARGET_FILE:sparse_large>)

add_custom_target(scaling USES_TERMINAL
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/scale.py $<TARGET_FILE:arena_recorded> $<TARGET_FILE_DIR:bench_large>)
add_dependencies(scaling bench_grow bench_large bench_phases bench_server cliff_busy_pool)

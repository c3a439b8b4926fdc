# How much memory the process holds, as the kernel counts it.
add_executable(exit_from_main exit_from_main.c)
target_link_libraries(exit_from_main PRIVATE arena::arena Threads::Threads)
add_executable(take_all take_all.c)
add_executable(trivial trivial.c)
add_executable(foolers foolers.c)
target_include_directories(foolers PRIVATE ${PROJECT_SOURCE_DIR}/bench/cliffs)
target_compile_definitions(foolers PRIVATE _GNU_SOURCE)
target_link_libraries(foolers PRIVATE Threads::Threads)
foreach(program IN ITEMS exit_from_main foolers take_all trivial)
  target_compile_options(${program} PRIVATE -fno-builtin)
endforeach()

add_suite_objects(memory_objects
  address_space_test.cpp hard_cases_test.cpp helper_thread_test.cpp huge_pages_test.cpp large_blocks_test.cpp
  return_test.cpp reuse_test.cpp rule_test.cpp thread_caches_test.cpp)
target_compile_definitions(memory_objects PRIVATE
  EXIT_FROM_MAIN="$<TARGET_FILE:exit_from_main>" TAKE_ALL="$<TARGET_FILE:take_all>" LIBARENA="$<TARGET_FILE:arena>"
  FOOLERS="$<TARGET_FILE:foolers>" TRIVIAL="$<TARGET_FILE:trivial>" CLIFF_DIR="$<TARGET_FILE_DIR:cliff_regrow>")
add_suite(memory_tests memory_objects arena::arena)

# The rule is for the default settings, and most of its cases are the bench's cliffs.
if(NOT ARENA_BUILD_BENCH)
  add_subdirectory(${PROJECT_SOURCE_DIR}/bench/cliffs cliffs EXCLUDE_FROM_ALL)
endif()
foreach(cliff IN ITEMS
    advised_arrays busy_pool fiber_stacks forked_cache forked_churn free_then_map holes hot_pool idle_worker locked_keys
    one_producer read_tables recv_shrink regrow slow_cycles sparse_buffers sparse_tables survivors thinned_updates
    thread_pool threaded_forks)
  add_dependencies(memory_tests cliff_${cliff})
endforeach()
set(of_the_rule Rule*:Earning.*)
add_plain_test(memory.rule memory_tests --gtest_filter=${of_the_rule})

foreach(mode IN LISTS design_modes)
  set(left_out ${of_the_rule})
  if(mode STREQUAL "per-thread")
    string(APPEND left_out :Reuse.MemoryFreedInOneThreadServesAnother) # that it does not is this design's point
  elseif(mode MATCHES "no-cache|one-lock")
    string(APPEND left_out :ThreadCaches.*) # there are none
  endif()
  add_linked_test(memory ${mode} memory_tests --gtest_filter=-${left_out})
endforeach()

# The standard functions. The program knows nothing of arena, so the same tests run on glibc's malloc, which proves them.
add_suite_objects(api_objects
  aligned_test.cpp beyond_glibc_test.cpp fork_test.cpp glibc_functions_test.cpp malloc_test.cpp many_threads_test.cpp
  mode_test.cpp new_test.cpp out_of_memory_test.cpp realloc_test.cpp stress_test.cpp threads_test.cpp)
add_suite(api_tests api_objects)

foreach(mode IN ITEMS glibc ${all_modes})
  set(left_out "AMillionThreads.*")
  if(mode STREQUAL "glibc")
    string(APPEND left_out ":BeyondGlibc.*")
  endif()
  add_preloaded_test(api ${mode} api_tests --gtest_filter=-${left_out})
endforeach()
foreach(mode IN ITEMS glibc tiered arenas per-thread one-lock)
  add_preloaded_test(api.million_threads ${mode} api_tests --gtest_filter=AMillionThreads.*)
  start_early(api.million_threads.${mode})
endforeach()

# A sampled block has a span of its own, and must behave as any other.
foreach(mode IN ITEMS tiered checked)
  add_preloaded_test(api.profiled ${mode} api_tests --gtest_filter=Stress.*:Aligned.*:Realloc.*)
  set_property(TEST api.profiled.${mode} APPEND PROPERTY ENVIRONMENT
    ARENA_PROFILE=${CMAKE_CURRENT_BINARY_DIR}/${mode}.prof ARENA_PROFILE_RATE=16KiB)
endforeach()

# The other ways to get the library into a program. The tests' weak references would pull nothing out of an archive.
set(weak_references LINKER:-u,arena_design,-u,arena_watch_end,-u,arena_watch_begin,-u,cfree,-u,free_sized)
add_suite(api_tests_shared api_objects arena::arena)
add_suite(api_tests_archive api_objects arena::static)
add_suite(api_tests_fully_static api_objects arena::static)
target_link_options(api_tests_archive PRIVATE ${weak_references})
target_link_options(api_tests_fully_static PRIVATE ${weak_references} -static)
foreach(linkage IN ITEMS shared archive fully_static)
  add_linked_test(api.${linkage} tiered api_tests_${linkage} --gtest_filter=-*Threads.InTurn*:ManyThreads.*:Fork.Thousands*)
endforeach()

# How much memory the process holds, as the kernel counts it.
add_executable(exit_from_main exit_from_main.c)
target_link_libraries(exit_from_main PRIVATE arena::arena Threads::Threads)
add_executable(take_all take_all.c)
foreach(program IN ITEMS exit_from_main take_all)
  target_compile_options(${program} PRIVATE -fno-builtin)
endforeach()

add_suite_objects(memory_objects
  address_space_test.cpp hard_cases_test.cpp helper_thread_test.cpp huge_pages_test.cpp large_blocks_test.cpp
  return_test.cpp reuse_test.cpp)
target_compile_definitions(memory_objects PRIVATE
  EXIT_FROM_MAIN="$<TARGET_FILE:exit_from_main>" TAKE_ALL="$<TARGET_FILE:take_all>" LIBARENA="$<TARGET_FILE:arena>")
add_suite(memory_tests memory_objects arena::arena)

foreach(mode IN LISTS design_modes)
  set(left_out "")
  if(mode STREQUAL "per-thread")
    set(left_out Reuse.MemoryFreedInOneThreadServesAnother) # that it does not is this design's point
  endif()
  add_linked_test(memory ${mode} memory_tests --gtest_filter=-${left_out})
endforeach()

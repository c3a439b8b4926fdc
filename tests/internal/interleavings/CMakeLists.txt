# Every interleaving of small scenarios, on the allocator's real code; checker/checker.hpp says how.
set(scenarios
  mutex_2 mutex_twice_2 mutex_3 frees_2 frees_3 exit_2 exit_3 adoption_2 adoption_3 reuse_2 reuse_3 keep_2 per_thread_3
  arenas_3 trim_malloc_2 trim_free_2 trim_exit_2 trim_unfenced_2 tick_2 tick_exit_3 backlog_2 interrupt_2
  census_2)
# These take too long for every change. The target `interleavings_long` explores them.
set(long_scenarios
  mutex_spinning_3 mutex_early_wakes_3 adoption_exit_3 keep_3 trim_both_2 trim_arenas_2 trim_3 tick_reuse_3
  backlog_tick_3 interrupt_3 census_3 trim_large_2 trim_exit_3)

# A library of its own keeps the checker's variables apart from the program's, which are restored before each run.
add_library(checker SHARED
  checker/hooks.cpp checker/kernel.cpp checker/memory_model.cpp checker/program_memory.cpp checker/scheduler.cpp
  checker/search.cpp)
set_target_properties(checker PROPERTIES UNITY_BUILD ON)
target_include_directories(checker PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/alloc)
target_compile_options(checker PRIVATE -O2 -fno-semantic-interposition -Wall -Wextra)
target_link_options(checker PRIVATE LINKER:-Bsymbolic INTERFACE -no-pie LINKER:-z,now)
foreach(function clock_gettime madvise mmap munmap pthread_key_create pthread_setspecific syscall)
  target_link_options(checker INTERFACE LINKER:--wrap=${function})
endforeach()

set(alloc ${PROJECT_SOURCE_DIR}/alloc)
set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted)
get_target_property(real_sources arena_layers SOURCES)
list(FILTER real_sources EXCLUDE REGEX "/(profile/.*|stats/.*reports|os/stack)\\.cpp$")  # never reached
set(planted_sources ${real_sources})

macro(plant bug scenario fault file)
  add_plain_test(interleavings.finds.${bug} interleavings_planted ${scenario} ${bug})
  set_tests_properties(interleavings.finds.${bug} PROPERTIES PASS_REGULAR_EXPRESSION "fault: [^\n]*(${fault})")
  list(REMOVE_ITEM planted_sources ${alloc}/${file})
  list(APPEND originals ${alloc}/${file})
  list(APPEND copies ${copy}/${file})
endmacro()
include(bugs.cmake)
list(REMOVE_DUPLICATES copies)
add_custom_command(OUTPUT ${copies} DEPENDS ${originals} bugs.cmake plant.cmake
  COMMAND ${CMAKE_COMMAND} -DALLOC=${alloc} -DCOPY=${copy} -P ${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake)

# add_explorer(NAME INCLUDE_ROOTS SOURCE...). The allocator's own checks, the lock order among them, are on.
function(add_explorer name roots)
  add_library(${name}_allocator OBJECT ${ARGN})
  compile_allocator_as_one_unit(${name}_allocator)
  set_target_properties(${name}_allocator PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # linted in other targets
  target_include_directories(${name}_allocator PUBLIC shadow ${roots})
  target_compile_options(${name}_allocator PUBLIC -fsanitize=thread -fno-exceptions -O1 -g1 -UNDEBUG)
  target_link_libraries(${name}_allocator PUBLIC checker)

  add_executable(${name} calls.cpp checker_test.cpp hand_over.cpp main.cpp mutex.cpp visits.cpp)
  target_link_libraries(${name} PRIVATE ${name}_allocator)
endfunction()
add_explorer(interleavings ${alloc} ${real_sources})
add_explorer(interleavings_planted "${copy};${alloc}" ${planted_sources} ${copies})

add_plain_test(interleavings.checker interleavings checker 10)
foreach(scenario IN LISTS scenarios)
  add_plain_test(interleavings.${scenario} interleavings ${scenario})
endforeach()

set(commands COMMAND interleavings checker 300)
foreach(scenario IN LISTS long_scenarios)
  list(APPEND commands COMMAND interleavings ${scenario})
endforeach()
add_custom_target(interleavings_long ${commands} USES_TERMINAL)

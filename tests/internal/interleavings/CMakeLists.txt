# The interleavings of small scenarios, on the allocator's real code; checker/checker.hpp says how.
set(long_commands COMMAND interleavings checker 300)
add_plain_test(interleavings.checker interleavings checker 10)
macro(scenario name quick long)
  set(bound_of_${name} ${quick})
  set(long_bound_of_${name} ${long})
  if(NOT "${quick}" STREQUAL none)
    add_plain_test(interleavings.${name} interleavings ${name} ${quick})
  endif()
  list(APPEND long_commands COMMAND interleavings ${name} ${long})
endmacro()
include(scenarios.cmake)

# A library of its own keeps the checker's variables apart from the program's, which are restored before each run.
add_library(checker SHARED
  checker/hooks.cpp checker/kernel.cpp checker/memory_model.cpp checker/program_memory.cpp checker/scheduler.cpp
  checker/search.cpp)
set_target_properties(checker PROPERTIES UNITY_BUILD ON)
target_include_directories(checker PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/alloc)
target_compile_options(checker PRIVATE -O2 -fno-semantic-interposition -Wall -Wextra)
target_link_options(checker PRIVATE LINKER:-Bsymbolic INTERFACE -no-pie LINKER:-z,now)
foreach(function clock_gettime madvise mincore mmap munmap prctl pthread_create pthread_getcpuclockid pthread_join
    pthread_key_create pthread_setspecific pthread_sigmask syscall)
  target_link_options(checker INTERFACE LINKER:--wrap=${function})
endforeach()

set(alloc ${PROJECT_SOURCE_DIR}/alloc)
set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted)
get_target_property(real_sources arena_layers SOURCES)
list(FILTER real_sources EXCLUDE REGEX "/alloc/(profile/.*|stats/.*reports|os/stack)\\.cpp$")  # never reached
set(planted_sources ${real_sources})

macro(plant bug scenario fault file place right wrong)
  set(bound ${bound_of_${scenario}})
  if("${ARGN}" STREQUAL LONG)
    set(bound ${long_bound_of_${scenario}})
  endif()
  add_plain_test(interleavings.finds.${bug} interleavings_planted ${scenario} ${bound} ${bug})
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

  add_executable(${name} calls.cpp checker_test.cpp countdowns.cpp fork.cpp hand_over.cpp helper.cpp main.cpp mutex.cpp
    private_heaps.cpp shards.cpp visits.cpp)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${name} PRIVATE ${name}_allocator)
endfunction()
add_explorer(interleavings ${alloc} ${real_sources})
add_explorer(interleavings_planted "${copy};${alloc}" ${planted_sources} ${copies})

add_custom_target(interleavings_long ${long_commands} USES_TERMINAL)

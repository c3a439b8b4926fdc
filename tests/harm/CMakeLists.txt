# What runs under glibc runs under arena. The same cases on glibc's malloc prove the tests.
add_compile_options(-Wall -Wextra -O0 -fno-builtin)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
include_directories(${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/alloc/include)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # else the weak references to arena would be settled when linking

add_library(harm_runner OBJECT runner.c tools.c)
add_library(harm_of_threads OBJECT returning.c threads.c)
add_library(harm_of_the_rest OBJECT deadlocks.c owners.c real_time.c sandboxes.c scheduling.c statistics.c)
set(from_archive LINKER:-u,arena_design,-u,arena_stats_read)  # the weak references would pull nothing out
set(runner $<TARGET_OBJECTS:harm_runner>)
set(cases ${runner} $<TARGET_OBJECTS:harm_of_threads> $<TARGET_OBJECTS:harm_of_the_rest>)

add_executable(harm ${cases})
foreach(mode IN ITEMS glibc ${all_modes})
  add_preloaded_test(harm ${mode} harm ${mode})
endforeach()

# ---- Other kinds of program. How threads start and end is the same in every design. ----

add_executable(harm_cpp ${runner} cpp_threads.cpp)
add_executable(harm_thread_data ${runner} $<TARGET_OBJECTS:harm_of_threads> thread_data.c)
add_executable(harm_cpp_archive ${runner} cpp_threads.cpp)
target_link_libraries(harm_cpp_archive PRIVATE arena::static)
target_link_options(harm_cpp_archive PRIVATE ${from_archive})
add_plain_test(harm.cpp.archive harm_cpp_archive archive)
foreach(mode IN ITEMS glibc tiered)
  add_preloaded_test(harm.cpp ${mode} harm_cpp ${mode})
  add_preloaded_test(harm.thread_data ${mode} harm_thread_data ${mode})
endforeach()

# add_dynamic_cases(NAME LIBRARY SOURCE...) runs them on glibc, with arena preloaded, and with the archive linked in.
function(add_dynamic_cases name library)
  add_library(harm_${name}_cases OBJECT ${ARGN})
  add_executable(harm_${name} ${runner})
  add_executable(harm_${name}_archive ${runner})
  target_link_libraries(harm_${name} PRIVATE harm_${name}_cases ${library})
  target_link_libraries(harm_${name}_archive PRIVATE harm_${name}_cases arena::static ${library})
  target_link_options(harm_${name}_archive PRIVATE ${from_archive} LINKER:-z,relro,-z,now)  # harm_archive binds lazily
  foreach(mode IN ITEMS glibc tiered checked)
    add_preloaded_test(harm.${name} ${mode} harm_${name} ${mode})
  endforeach()
  add_plain_test(harm.${name}.archive harm_${name}_archive archive)
endfunction()

add_library(deep_library MODULE deep_library.c)
add_library(early_deep_library MODULE deep_library.c)
add_library(early_opener SHARED early_opener.c)
target_compile_definitions(early_opener PRIVATE EARLY_DEEP_LIBRARY="$<TARGET_FILE:early_deep_library>")
add_dependencies(early_opener deep_library early_deep_library)
add_dynamic_cases(lookups early_opener lookups.c)
target_compile_definitions(harm_lookups_cases PRIVATE DEEP_LIBRARY="$<TARGET_FILE:deep_library>")

add_dynamic_cases(credentials "" credentials.c)

add_library(own_functions SHARED own_functions.c)
target_link_options(own_functions PRIVATE LINKER:--hash-style=sysv)
add_dynamic_cases(own_functions own_functions own_functions_user.c)

add_library(wrapper SHARED wrapper.c)
add_dynamic_cases(wrapped wrapper wrapped.c)
add_plain_test(harm.wrapped.outside env LD_PRELOAD=$<TARGET_FILE:wrapper>:$<TARGET_FILE:arena> $<TARGET_FILE:harm_wrapped> tiered)

add_executable(harm_shared ${runner} $<TARGET_OBJECTS:harm_of_threads>)
target_link_libraries(harm_shared PRIVATE arena::arena)
add_plain_test(harm.shared harm_shared tiered)

foreach(linkage IN ITEMS archive fully_static)
  add_executable(harm_${linkage} ${cases})
  target_link_libraries(harm_${linkage} PRIVATE arena::static)
  target_link_options(harm_${linkage} PRIVATE ${from_archive})
  add_plain_test(harm.${linkage} harm_${linkage} ${linkage})
endforeach()
target_link_options(harm_fully_static PRIVATE -static)

# ---- Fork, where another library registers its handlers before ours, so that its prepare handler runs after ours ----

add_library(first_locking_library SHARED ../process/locking_library.c)
target_link_options(first_locking_library PRIVATE LINKER:-z,initfirst)
add_executable(beside_first_library ../process/locking_library_user.c)
target_link_libraries(beside_first_library PRIVATE first_locking_library)
foreach(mode IN ITEMS glibc ${all_modes})
  add_preloaded_test(harm.late_fork_handler ${mode} beside_first_library)
endforeach()

add_executable(archive_beside_library ../process/locking_library_user.c)
target_link_libraries(archive_beside_library PRIVATE arena::static locking_library)
foreach(mode IN LISTS design_modes)
  add_linked_test(harm.late_fork_handler.archive ${mode} archive_beside_library)
endforeach()

# Its handler spins or polls for the lock, and so looks like a fork that makes progress.
foreach(way IN ITEMS spinning polling)
  add_plain_test(harm.late_fork_handler.${way} env LOCKING_LIBRARY_WAITS_BY=${way} $<TARGET_FILE:archive_beside_library>)
endforeach()

# ---- The manual's table of system calls ----

add_executable(traced traced.c tools.c)
add_library(plain_library MODULE tools.c)
foreach(mode IN LISTS design_modes)
  add_plain_test(harm.system_calls.${mode} ${CMAKE_CURRENT_SOURCE_DIR}/system_calls.sh
    $<TARGET_FILE:traced> $<TARGET_FILE:plain_library> $<TARGET_FILE:arena> ${settings_of_${mode}})
endforeach()

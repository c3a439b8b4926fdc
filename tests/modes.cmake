# A mode is a library and its settings. One suite is run again in every mode.
set(design_modes tiered arenas arenas-no-cache per-thread one-lock)
set(all_modes ${design_modes} checked)

set(settings_of_glibc "")
set(settings_of_tiered ARENA_DESIGN=tiered)
set(settings_of_arenas ARENA_DESIGN=arenas)
set(settings_of_arenas-no-cache ARENA_DESIGN=arenas ARENA_THREAD_CACHE=off)
set(settings_of_per-thread ARENA_DESIGN=per-thread)
set(settings_of_one-lock ARENA_DESIGN=one-lock)
set(settings_of_checked ARENA_DESIGN=tiered)

# Sets `out` to the NAME=VALUE list that puts an unsuspecting program in `mode`.
function(preload_environment out mode)
  set(environment ${settings_of_${mode}})
  if(mode STREQUAL "checked")
    list(APPEND environment LD_PRELOAD=$<TARGET_FILE:arena_checked>)
  elseif(NOT mode STREQUAL "glibc")
    list(APPEND environment LD_PRELOAD=$<TARGET_FILE:arena>)
  endif()
  set(${out} ${environment} PARENT_SCOPE)
endfunction()

# add_plain_test(NAME COMMAND...)
function(add_plain_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

# start_early(TEST...) is for long tests, which would keep one core busy at the end while the others idle.
function(start_early)
  set_tests_properties(${ARGN} PROPERTIES COST 100)
endfunction()

# add_preloaded_test(NAME MODE COMMAND...) adds NAME.MODE.
function(add_preloaded_test name mode)
  add_plain_test(${name}.${mode} ${ARGN})
  preload_environment(environment ${mode})
  set_tests_properties(${name}.${mode} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

# add_linked_test(NAME MODE COMMAND...) does the same for a program that is linked to the library.
function(add_linked_test name mode)
  add_plain_test(${name}.${mode} ${ARGN})
  set_tests_properties(${name}.${mode} PROPERTIES ENVIRONMENT "${settings_of_${mode}}")
endfunction()

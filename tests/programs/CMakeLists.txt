# Real programs print the same under every mode as on glibc. Adding one is a script in jobs/.
file(GLOB jobs CONFIGURE_DEPENDS jobs/*.sh)
foreach(job IN LISTS jobs)
  cmake_path(GET job STEM name)
  set(compare ${CMAKE_CURRENT_SOURCE_DIR}/same_output.sh ${job} ${CMAKE_CURRENT_BINARY_DIR}/${name}.expected)

  add_plain_test(programs.${name}.glibc ${compare})
  set_tests_properties(programs.${name}.glibc PROPERTIES FIXTURES_SETUP ${name}_on_glibc)
  set(modes ${all_modes})
  if(name STREQUAL "stress-ng")
    list(REMOVE_ITEM modes checked) # which rightly stops it: now and then it overruns a calloc of under 8 bytes
  endif()
  foreach(mode IN LISTS modes)
    preload_environment(environment ${mode})
    add_plain_test(programs.${name}.${mode} ${compare} ${environment})
    set_tests_properties(programs.${name}.${mode} PROPERTIES FIXTURES_REQUIRED ${name}_on_glibc)
  endforeach()
endforeach()

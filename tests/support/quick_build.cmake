# For tests that build the library again, as -DCMAKE_PROJECT_arena_INCLUDE=THIS_FILE. Every file keeps its options.
include(${CMAKE_CURRENT_LIST_DIR}/one_unit.cmake)

# CMake leaves a file with options of its own out of a unit, so those that are optimised for size get their own.
function(compile_seldom_run_as_one_unit)
  set(unit ${PROJECT_BINARY_DIR}/seldom_run.cpp)
  file(WRITE ${unit} "")
  get_target_property(sources arena_layers SOURCES)
  foreach(source IN LISTS sources)
    get_source_file_property(options ${source} TARGET_DIRECTORY arena_layers COMPILE_OPTIONS)
    if(options MATCHES "-Os")
      file(APPEND ${unit} "#include \"${source}\"\n")
      set_source_files_properties(${source} TARGET_DIRECTORY arena_layers PROPERTIES HEADER_FILE_ONLY ON)
      set_source_files_properties(${unit} TARGET_DIRECTORY arena_layers PROPERTIES COMPILE_OPTIONS "${options}")
    endif()
  endforeach()
  target_sources(arena_layers PRIVATE ${unit})
endfunction()

cmake_language(DEFER CALL compile_allocator_as_one_unit arena_layers)
cmake_language(DEFER CALL compile_seldom_run_as_one_unit)
cmake_language(DEFER CALL set_target_properties arena PROPERTIES UNITY_BUILD ON)

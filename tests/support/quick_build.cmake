# For tests that build the library again, as -DCMAKE_PROJECT_arena_INCLUDE=THIS_FILE. Compiled as one unit, the layers
# take a fraction of the time. The designs stay apart, because they use the same private names on purpose.
function(compile_layers_as_one_unit)
  set_target_properties(arena_layers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  foreach(design IN ITEMS arenas one_lock per_thread)
    set_source_files_properties(alloc/designs/${design}.cpp
      TARGET_DIRECTORY arena_layers PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
endfunction()
cmake_language(DEFER CALL compile_layers_as_one_unit)

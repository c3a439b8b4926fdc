# Compiled as one unit, the allocator takes a fraction of the time. The designs stay apart, because they use the same
# private names on purpose, and so does api/inspect.cpp, whose mallinfo is not the one in <malloc.h>.
function(compile_allocator_as_one_unit target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  get_target_property(apart ${target} SOURCES)
  list(FILTER apart INCLUDE REGEX "/(designs/(arenas|one_lock|per_thread)|api/inspect)\\.cpp$")
  set_source_files_properties(${apart} TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

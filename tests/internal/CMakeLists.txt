# Tests that see inside the allocator.
include(variants.cmake)

add_subdirectory(soak)

foreach(folder IN ITEMS interleavings contention)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

# The tools read copies of the allocator's records with the allocator's own code. They run on libc's malloc.
function(configure_as_tool target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(${target} PRIVATE arena_core ${CMAKE_DL_LIBS} -pthread)
  target_compile_definitions(${target} PRIVATE ARENA_VERSION_TEXT="${PROJECT_VERSION}")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow $<$<NOT:$<CONFIG:Debug>>:-O2>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp)
add_library(arena_outside STATIC ${common_sources})
configure_as_tool(arena_outside)

# So the packages need no C++ runtime. Some systems, such as Fedora, install a compiler without these archives.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" ARENA_HAS_STATIC_RUNTIME)

# From the sources in `folder`.
function(add_tool target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE arena_outside)
  configure_as_tool(${target})
  if(ARENA_HAS_STATIC_RUNTIME)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
  endif()
endfunction()

add_tool(arena-stat stat)
add_subdirectory(profile)

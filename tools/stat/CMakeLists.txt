# arena-stat reads copies of the allocator's records with the allocator's own code. It runs on libc's malloc.
add_executable(arena-stat formats.cpp locate.cpp main.cpp memory.cpp process.cpp prometheus.cpp reading.cpp text.cpp
  tree.cpp)
target_link_libraries(arena-stat PRIVATE arena_core ${CMAKE_DL_LIBS} -pthread)
target_compile_definitions(arena-stat PRIVATE ARENA_VERSION_TEXT="${PROJECT_VERSION}")
target_compile_options(arena-stat PRIVATE -Wall -Wextra -Wconversion -Wshadow $<$<NOT:$<CONFIG:Debug>>:-O2>)
set_target_properties(arena-stat PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# So the packages need only libc. Some systems, such as Fedora, install a compiler without these archives.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" ARENA_HAS_STATIC_RUNTIME)
if(ARENA_HAS_STATIC_RUNTIME)
  target_link_options(arena-stat PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
endif()

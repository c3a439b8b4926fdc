# Small programs, each a kind of work on which some allocator falls off a cliff. Each is the target cliff_NAME.
find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(cliff_${name} ${source})
  target_compile_definitions(cliff_${name} PRIVATE _GNU_SOURCE)
  # -fno-builtin keeps the compiler from removing or merging the calls that are measured.
  target_compile_options(cliff_${name} PRIVATE -O2 -fno-builtin -Wno-unused-result)
  target_link_libraries(cliff_${name} PRIVATE Threads::Threads m)
  target_link_options(cliff_${name} PRIVATE LINKER:--as-needed) # a library that is loaded counts as memory
endforeach()

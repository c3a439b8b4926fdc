# Builds for musl on a glibc system, with Debian's musl-tools. A system built on musl needs no toolchain file.
#
# musl-tools has no C++ library. arena uses only its headers, so those of the system's g++ serve, after
# musl_prelude.h. The system's own headers come last, for the kernel's.
set(CMAKE_C_COMPILER musl-gcc)
set(CMAKE_CXX_COMPILER musl-gcc)
set(ARENA_BUILD_STAT OFF CACHE BOOL "Build arena-stat") # which needs that library; one built for glibc reads musl programs

execute_process(COMMAND g++ -dumpversion OUTPUT_VARIABLE gcc_version OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND g++ -print-multiarch OUTPUT_VARIABLE multiarch OUTPUT_STRIP_TRAILING_WHITESPACE)
string(JOIN " " CMAKE_CXX_FLAGS_INIT
  "-isystem /usr/include/c++/${gcc_version}" "-isystem /usr/include/${multiarch}/c++/${gcc_version}"
  "-idirafter /usr/include/${multiarch}" "-idirafter /usr/include" "-include \"${CMAKE_CURRENT_LIST_DIR}/musl_prelude.h\"")

# Builds with this system's gcc against the headers and libraries in -DCMAKE_SYSROOT, which scripts/wheel unpacks.
set(CMAKE_C_COMPILER gcc)
set(CMAKE_CXX_COMPILER g++)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# gcc looks beside itself for start files and libraries before it looks in the sysroot.
execute_process(COMMAND gcc -print-multiarch OUTPUT_VARIABLE multiarch OUTPUT_STRIP_TRAILING_WHITESPACE)
set(libraries ${CMAKE_SYSROOT}/usr/lib/${multiarch})
set(link "\"-B${libraries}\" \"-L${libraries}\" \"-Wl,-rpath-link,${libraries}\" -pthread")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${link} -Wl,-z,defs")
set(CMAKE_EXE_LINKER_FLAGS_INIT "${link} -static-libstdc++ -static-libgcc")

set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

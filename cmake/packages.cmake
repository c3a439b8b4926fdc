# `cpack` in the build directory makes a .deb and a tarball.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The arena authors")
set(CPACK_PACKAGE_CONTACT "The arena authors")
set(CPACK_PACKAGE_DESCRIPTION
  "The shared, static and checked libraries, one with the interfaces of jemalloc and\ntcmalloc, their headers, arena-run, which preloads them into any program,\nand arena-stat, which shows the heap of a running one.")
set(CPACK_PACKAGE_FILE_NAME arena-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME libarena)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also runs ldconfig on installation

include(CPack)

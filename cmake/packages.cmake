# `cpack` in the build directory makes a .deb and a tarball.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The arena authors")
# Debian demands an address, and the project has none. Whoever hands the package on can give their own.
set(CPACK_PACKAGE_CONTACT "The arena authors <arena@example.invalid>" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "fast, lean drop-in malloc for Linux")
set(CPACK_PACKAGE_DESCRIPTION
[[The shared, static and checked libraries, one with the interfaces of jemalloc
and tcmalloc, their headers, arena-run, which preloads them into any program,
and tools that show the heap of a running one.]])
set(CPACK_PACKAGE_FILE_NAME arena-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME libarena)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/debian/options.cmake)

include(CPack)

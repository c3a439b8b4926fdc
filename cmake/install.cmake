# What `cmake --install` and CPack put on a machine. All paths between the files are relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS arena arena_static arena_checked arena-compat EXPORT arena-targets)
install(DIRECTORY alloc/include/ TYPE INCLUDE)
install(FILES docs/arena.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES docs/arena-run.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
if(ARENA_BUILD_STAT)
  install(TARGETS arena-stat)
  install(FILES docs/arena-stat.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(FILES LICENSE TYPE DOC RENAME copyright)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/arena)
install(EXPORT arena-targets NAMESPACE arena:: FILE arena-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${generated}/arena-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/arena-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/arena.pc.in ${generated}/arena.pc @ONLY)
install(FILES ${generated}/arena.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(scripts/arena-run ${generated}/arena-run @ONLY)
install(PROGRAMS ${generated}/arena-run TYPE BIN)

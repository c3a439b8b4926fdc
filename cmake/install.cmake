# What `cmake --install` and CPack put on a machine. All paths between the files are relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS arena arena_static arena_checked arena-compat EXPORT arena-targets)
install(DIRECTORY alloc/include/ TYPE INCLUDE)
install(FILES docs/arena.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES LICENSE TYPE DOC RENAME copyright)
if(TARGET arena-profile)
  # The licences of what is compiled into it. Only Debian and its kin keep them in a known place.
  foreach(package IN ITEMS libiberty-dev libprotozero-dev nlohmann-json3-dev)
    install(FILES /usr/share/doc/${package}/copyright TYPE DOC RENAME copyright.${package} OPTIONAL)
  endforeach()
endif()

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
install(PROGRAMS ${generated}/arena-run TYPE BIN COMPONENT programs)
install(FILES docs/arena-run.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT programs)
foreach(tool IN ITEMS arena-stat arena-profile)
  if(TARGET ${tool})
    install(TARGETS ${tool} COMPONENT programs)
    install(FILES docs/${tool}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT programs)
  endif()
endforeach()

# The wheel takes the programs and this. It can hold no links, so each library is one file, under its plain name.
foreach(library IN ITEMS arena arena_checked arena-compat)
  install(PROGRAMS $<TARGET_FILE:${library}> TYPE LIB RENAME $<TARGET_LINKER_FILE_NAME:${library}>
    COMPONENT plain_libraries EXCLUDE_FROM_ALL)
endforeach()

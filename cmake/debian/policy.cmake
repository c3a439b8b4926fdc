# Gives the staged files the names, the compression and the modes that Debian's policy asks for.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
set(documents ${share}/doc/${CPACK_DEBIAN_PACKAGE_NAME})
file(RENAME ${share}/doc/${CPACK_PACKAGE_NAME} ${documents})

file(COPY_FILE ${CMAKE_CURRENT_LIST_DIR}/../../CHANGELOG.md ${documents}/NEWS)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${documents}/changelog "\
${CPACK_DEBIAN_PACKAGE_NAME} (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * NEWS.gz says what to know when upgrading.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")

file(GLOB texts ${share}/man/man*/* ${documents}/NEWS ${documents}/changelog)
execute_process(COMMAND gzip --best --no-name ${texts} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY) # whatever the umask

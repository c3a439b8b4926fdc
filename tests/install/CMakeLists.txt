# Each way to take up arena, from outside the checkout.
foreach(way IN ITEMS arena_run deb fetch_content find_package pkg_config plain_link tarball wheel)
  add_plain_test(install.${way} ${CMAKE_CURRENT_SOURCE_DIR}/${way}.sh ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})
endforeach()
start_early(install.fetch_content install.wheel)

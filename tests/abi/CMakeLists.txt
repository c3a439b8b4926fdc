add_plain_test(abi.library ${CMAKE_CURRENT_SOURCE_DIR}/library.sh $<TARGET_FILE:arena> libarena.so.0)
add_plain_test(abi.checked_library
  ${CMAKE_CURRENT_SOURCE_DIR}/library.sh $<TARGET_FILE:arena_checked> libarena-checked.so.0)
add_plain_test(abi.compat_library ${CMAKE_CURRENT_SOURCE_DIR}/library.sh
  $<TARGET_FILE:arena-compat> libarena-compat.so.0 ${CMAKE_CURRENT_SOURCE_DIR}/compat_symbols.txt)

add_executable(abi_layout layout.c)
target_link_libraries(abi_layout PRIVATE arena::arena)
target_compile_options(abi_layout PRIVATE -std=c11 -Wall -Wextra -Wpedantic -Werror)
add_plain_test(abi.layout abi_layout)

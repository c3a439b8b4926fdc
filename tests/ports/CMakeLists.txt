# Each of these builds the library again, with another toolchain.
add_plain_test(ports.clang ${CMAKE_CURRENT_SOURCE_DIR}/clang.sh
  $<TARGET_FILE:api_tests> $<TARGET_FILE:process_tests> $<TARGET_FILE:misuse_tests>)
add_plain_test(ports.aarch64 ${CMAKE_CURRENT_SOURCE_DIR}/aarch64.sh)
add_plain_test(ports.musl ${CMAKE_CURRENT_SOURCE_DIR}/musl.sh)
start_early(ports.clang ports.aarch64 ports.musl)

add_plain_test(rust.crate ${CMAKE_CURRENT_SOURCE_DIR}/crate.sh ${CMAKE_CURRENT_BINARY_DIR}/target)
add_plain_test(rust.git_dependency ${CMAKE_CURRENT_SOURCE_DIR}/git_dependency.sh $<TARGET_FILE:plugin_host>)
start_early(rust.crate rust.git_dependency)

# Cargo compiles this file. The target only gives the linter its flags.
add_library(rust_shim OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/rust/src/shim.cpp)
target_include_directories(rust_shim PRIVATE ${PROJECT_SOURCE_DIR}/alloc)

# What arena offers beyond malloc: settings, private heaps, and the C++ and Google Test headers.
add_executable(print_design print_design.c)
target_link_libraries(print_design PRIVATE arena::arena)

add_suite_objects(extension_objects
  byte_limit_test.cpp cpp_header_test.cpp gtest_helpers_test.cpp private_heap_test.cpp settings_test.cpp steer_test.cpp)
target_compile_definitions(extension_objects PRIVATE PRINT_DESIGN="$<TARGET_FILE:print_design>")
add_suite(extension_tests extension_objects arena::arena)
add_suite(extension_tests_checked extension_objects arena::checked)

add_plain_test(settings extension_tests --gtest_filter=Settings*)
foreach(mode IN LISTS design_modes)
  add_linked_test(extensions ${mode} extension_tests --gtest_filter=-Settings*)
endforeach()
add_linked_test(extensions checked extension_tests_checked --gtest_filter=-Settings*)

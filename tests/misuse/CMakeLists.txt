add_suite_objects(misuse_objects checked_test.cpp default_test.cpp)
# The compiler sees some of the misuse too.
target_compile_options(misuse_objects PRIVATE -w)
add_suite(misuse_tests misuse_objects)

foreach(mode IN LISTS design_modes)
  add_preloaded_test(misuse ${mode} misuse_tests --gtest_filter=-Checked.*)
endforeach()
add_preloaded_test(misuse checked misuse_tests --gtest_filter=-Unchecked.*)

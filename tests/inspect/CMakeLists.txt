# Statistics, glibc's reporting functions and the heap profile.
find_package(nlohmann_json CONFIG REQUIRED)

add_suite_objects(inspect_objects glibc_reports_test.cpp stats_test.cpp)
target_link_libraries(inspect_objects PRIVATE nlohmann_json::nlohmann_json)
add_suite(inspect_tests inspect_objects arena::arena)
add_suite(inspect_tests_checked inspect_objects arena::checked)
foreach(mode IN LISTS design_modes)
  add_linked_test(inspect ${mode} inspect_tests)
endforeach()
# A checked block is larger than its size class says.
add_linked_test(inspect checked inspect_tests_checked --gtest_filter=-Exact.*)

add_library(subject OBJECT subject.c)
target_include_directories(subject PRIVATE ${PROJECT_SOURCE_DIR}/alloc/include)
target_compile_definitions(subject PRIVATE _GNU_SOURCE)
target_compile_options(subject PRIVATE -Wall -Wextra -O2 -g0 -fomit-frame-pointer -fno-builtin -fno-optimize-sibling-calls)
foreach(linkage IN ITEMS shared checked fully_static)
  add_executable(subject_${linkage} $<TARGET_OBJECTS:subject>)
endforeach()
target_link_libraries(subject_shared PRIVATE arena::arena Threads::Threads)
target_link_libraries(subject_checked PRIVATE arena::checked Threads::Threads)
target_link_libraries(subject_fully_static PRIVATE arena::static Threads::Threads -static)

foreach(script IN ITEMS at_exit profile_files profile_contents)
  add_plain_test(inspect.${script} ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${CMAKE_CURRENT_BINARY_DIR} $<TARGET_FILE:arena>)
endforeach()

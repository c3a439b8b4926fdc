add_library(test_support STATIC block.cpp proc.cpp run.cpp)
set_target_properties(test_support PROPERTIES UNITY_BUILD ON)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/alloc/include)
target_link_libraries(test_support PUBLIC GTest::gmock_main Threads::Threads)
# Without -fno-builtin the compiler removes the very calls that are under test.
target_compile_options(test_support PUBLIC -Wall -Wextra -fno-builtin $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)

# add_suite_objects(NAME SOURCE...) compiles a suite as one unit, and unoptimised: most of the time that the compiler
# and the linter spend on a test file goes to Google Test's headers.
function(add_suite_objects name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PUBLIC test_support)
endfunction()

# add_suite(NAME OBJECTS [LIBRARY...]) links them into a program.
function(add_suite name objects)
  add_executable(${name} $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(${name} PRIVATE ${ARGN} test_support)
endfunction()

# cmake -S . -B build && cmake --build build && build/queue_test
cmake_minimum_required(VERSION 3.22)
project(queue_test CXX)

find_package(arena REQUIRED)
find_package(GTest REQUIRED)

add_executable(queue_test queue_test.cpp)
target_compile_features(queue_test PRIVATE cxx_std_17)
target_link_libraries(queue_test PRIVATE arena::arena GTest::gtest_main)

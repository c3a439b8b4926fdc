cmake_minimum_required(VERSION 3.20)
project(arena_bench LANGUAGES C CXX)
add_subdirectory(workloads)

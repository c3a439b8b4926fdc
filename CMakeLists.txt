cmake_minimum_required(VERSION 3.22)
project(arena VERSION 0.3.0 DESCRIPTION "A fast, lean drop-in malloc for Linux" LANGUAGES C CXX)

option(ARENA_BUILD_BENCH "Build the bench's workloads" OFF)

# The copy of the sources inside the bench's package lacks the scripts and man pages that an installation needs.
include(CMakeDependentOption)
cmake_dependent_option(ARENA_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL}
  [[EXISTS "${PROJECT_SOURCE_DIR}/scripts/arena-run"]] OFF)

if(PROJECT_IS_TOP_LEVEL OR ARENA_INSTALL)
  cmake_dependent_option(ARENA_BUILD_STAT "Build arena-stat and arena-profile" ON [[EXISTS "${PROJECT_SOURCE_DIR}/tools/stat"]] OFF)
endif()

# A project that includes this one chooses its own build type, and gets none of the tests.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

add_subdirectory(alloc)
include(cmake/consumers.cmake)

if(ARENA_BUILD_STAT)
  add_subdirectory(tools)
endif()

if(ARENA_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/packages.cmake)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(ARENA_BUILD_BENCH)
  add_subdirectory(bench)
endif()

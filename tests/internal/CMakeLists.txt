# Tests that see inside the allocator.
include(variants.cmake)
find_package(rapidcheck CONFIG REQUIRED)

add_library(arena_debug_objects OBJECT ${variant_sources})
configure_as_variant(arena_debug_objects)
compile_allocator_as_one_unit(arena_debug_objects)
target_compile_options(arena_debug_objects PRIVATE -Og)

# ---- Each layer alone, faults, and the properties ----

# Without its constructor, whose section gcc and clang name differently, so that a test can choose the settings.
add_renamed_archive(arena_under_test "${internal_dir}/support/exports.renames;${internal_dir}/support/kernel.renames"
  "--remove-section=.init_array.00101;--remove-section=.init_array.101" arena_debug_objects)

file(GLOB rig_sources CONFIGURE_DEPENDS support/*.cpp fuzz/*_driver.cpp)
add_library(internal_rig STATIC ${rig_sources})
set_target_properties(internal_rig PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(internal_rig PUBLIC ${alloc_dir} ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(internal_rig PUBLIC -UNDEBUG PRIVATE -Og -Wall -Wextra)
target_link_libraries(internal_rig PUBLIC arena_under_test test_support)

file(GLOB test_sources CONFIGURE_DEPENDS layers_test.cpp base/*.cpp os/*.cpp settings/*.cpp spans/*.cpp large/*.cpp
  slabs/*.cpp heaps/*.cpp caches/*.cpp returning/*.cpp designs/*.cpp front/*.cpp faults/*.cpp fuzz/*_test.cpp)
add_suite_objects(internal_objects ${test_sources})
target_link_libraries(internal_objects PRIVATE internal_rig)
target_compile_definitions(internal_objects PRIVATE ALLOC_DIR="${alloc_dir}")
add_suite(internal_tests internal_objects internal_rig rapidcheck)

add_plain_test(internal.layers internal_tests --gtest_filter=-Properties/*:Faults/*)
add_plain_test(internal.properties internal_tests --gtest_filter=Properties/*)
add_plain_test(internal.faults internal_tests --gtest_filter=Faults/*)

# ---- The black-box tests on a library that checks its invariants and the lock order ----

add_library(arena_debug MODULE ${operator_sources} $<TARGET_OBJECTS:arena_debug_objects>)
configure_as_variant(arena_debug)
set_source_files_properties(${alloc_dir}/api/cxx_runtime_found.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
foreach(mode IN LISTS design_modes)
  add_linked_test(internal.debug_stress ${mode}
    env ARENA_RETURN_DELAY=40ms LD_PRELOAD=$<TARGET_FILE:arena_debug> $<TARGET_FILE:api_tests> --gtest_filter=Stress.*)
endforeach()

# ---- For scripts/fuzz and scripts/coverage, whose presets set these ----

add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE internal_rig -fsanitize=fuzzer)

option(ARENA_COVERAGE "Count the lines of alloc/ that the tests run" OFF)
if(ARENA_COVERAGE)
  # The tests' own objects have copies of the allocator's inline functions.
  foreach(target IN ITEMS arena_layers arena arena_checked arena_static arena_debug_objects internal_rig internal_objects)
    target_compile_options(${target} PRIVATE --coverage -fprofile-update=atomic)
  endforeach()
  foreach(target IN ITEMS arena arena_checked arena_debug)
    target_link_options(${target} PRIVATE --coverage)
  endforeach()
  foreach(target IN ITEMS arena_static arena_core internal_rig)
    target_link_options(${target} INTERFACE --coverage LINKER:-u,__gcov_dump)
  endforeach()
  return()  # the rest have no counters
endif()

add_subdirectory(soak)
add_subdirectory(interleavings)
add_subdirectory(contention)

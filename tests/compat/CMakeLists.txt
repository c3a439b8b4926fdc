# Each suite is written against its owner's header and linked to its owner's library. It runs as it is, which proves the
# tests, and with libarena-compat.so preloaded, which is how such a program moves in.
set(preload LD_PRELOAD=$<TARGET_FILE:arena-compat>)

add_suite_objects(jemalloc_objects jemalloc_test.cpp mallctl_test.cpp)
add_suite(jemalloc_tests jemalloc_objects jemalloc)
add_suite_objects(gperftools_objects gperftools_test.cpp)
add_suite(gperftools_tests gperftools_objects tcmalloc)

foreach(owner IN ITEMS jemalloc gperftools)
  add_plain_test(compat.${owner}.original ${owner}_tests --gtest_filter=-OnArena.*)
  foreach(mode IN LISTS design_modes)
    add_linked_test(compat.${owner} ${mode} env ${preload} $<TARGET_FILE:${owner}_tests>)
  endforeach()

  # Rebuilt without its old allocator.
  add_suite(${owner}_tests_relinked ${owner}_objects arena::compat)
  add_plain_test(compat.${owner}.relinked ${owner}_tests_relinked)
endforeach()

# The functions with flags hold for a sampled block too.
add_plain_test(compat.jemalloc.profiled env ${preload} ARENA_PROFILE=${CMAKE_CURRENT_BINARY_DIR}/jemalloc.prof
  ARENA_PROFILE_RATE=1 $<TARGET_FILE:jemalloc_tests> --gtest_filter=Mallocx.*:Nallocx.*:Rallocx.*)

add_plain_test(compat.exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:arena-compat>
  $<TARGET_FILE:jemalloc_tests> $<TARGET_FILE:gperftools_tests>)

# It is still arena.
add_plain_test(compat.api env ${preload} $<TARGET_FILE:api_tests> --gtest_filter=Malloc.*:Realloc.*:Aligned.*:New.*)

add_plain_test(compat.redis ${CMAKE_CURRENT_SOURCE_DIR}/redis.sh $<TARGET_FILE:arena-compat>)
add_plain_test(compat.named ${CMAKE_CURRENT_SOURCE_DIR}/named.sh $<TARGET_FILE:arena-compat>)

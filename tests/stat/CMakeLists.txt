# What the tests of arena-stat and arena-profile look at. pytest runs them.
add_library(stat_subject_objects OBJECT subject.cpp)
target_include_directories(stat_subject_objects PRIVATE ${PROJECT_SOURCE_DIR}/alloc)
target_compile_definitions(stat_subject_objects PRIVATE ARENA_VERSION_TEXT="")
target_compile_options(stat_subject_objects PRIVATE -Wall -Wextra -O1 -fno-builtin -fPIC)

add_executable(stat_subject $<TARGET_OBJECTS:stat_subject_objects>)
target_link_libraries(stat_subject PRIVATE Threads::Threads)
add_executable(stat_subject_static $<TARGET_OBJECTS:stat_subject_objects>)
target_link_libraries(stat_subject_static PRIVATE arena::static Threads::Threads)
target_link_options(stat_subject_static PRIVATE -static LINKER:--gc-sections,-s)

add_executable(leaking_server leaking_server.cpp)
target_compile_options(leaking_server PRIVATE -Wall -Wextra -O2 -g)
target_link_libraries(leaking_server PRIVATE Threads::Threads)
target_link_options(leaking_server PRIVATE LINKER:--build-id)

# The targets that other projects link to. They are the same after find_package(), FetchContent and add_subdirectory().
include(GNUInstallDirs)

foreach(pair IN ITEMS arena:arena arena_static:static arena_checked:checked arena-compat:compat)
  string(REPLACE ":" ";" pair ${pair})
  list(GET pair 0 target)
  list(GET pair 1 public_name)
  add_library(arena::${public_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${public_name})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/alloc/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# A program may allocate only through libc or libstdc++, and never name malloc itself. The linker would then drop a
# shared library as unneeded and take nothing from an archive.
foreach(target IN ITEMS arena arena_checked arena-compat)
  get_target_property(public_name ${target} EXPORT_NAME)
  target_link_options(${target} INTERFACE
    "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:arena::${public_name}>,--pop-state")
endforeach()
target_link_options(arena_static INTERFACE LINKER:--undefined=malloc)

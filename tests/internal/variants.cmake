# The allocator built again, with its own checks on and for programs whose malloc is not ours.
include(${PROJECT_SOURCE_DIR}/tests/support/one_unit.cmake)

set(alloc_dir ${PROJECT_SOURCE_DIR}/alloc)
set(internal_dir ${CMAKE_CURRENT_LIST_DIR})

get_target_property(layer_sources arena_layers SOURCES)
get_target_property(top_sources arena SOURCES)
list(FILTER top_sources INCLUDE REGEX "\\.cpp$")
set(variant_sources ${layer_sources} ${top_sources})
list(TRANSFORM variant_sources PREPEND ${alloc_dir}/ REGEX "^[^/]")

# The operators and the wrappers cannot go by other names, so only a library that is preloaded has them.
set(operator_sources ${variant_sources})
list(FILTER operator_sources INCLUDE REGEX "/api/(new|cxx_runtime_found|credentials|scheduling|stand_in|threads)\\.cpp$")
list(REMOVE_ITEM variant_sources ${operator_sources})

function(configure_as_variant target)
  configure_as_allocator(${target})
  target_include_directories(${target} PRIVATE ${alloc_dir})
  target_compile_options(${target} PRIVATE -UNDEBUG)
endfunction()

# add_renamed_archive(NAME RENAMES OPTIONS OBJECT_LIBRARY...) puts the objects into an archive and renames symbols there, as
# the files in the list RENAMES say. OPTIONS go to objcopy too.
function(add_renamed_archive name renames more_options)
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  list(TRANSFORM renames PREPEND --redefine-syms= OUTPUT_VARIABLE options)
  set(archive ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.a)
  add_custom_command(OUTPUT ${archive} DEPENDS ${ARGN} ${objects} ${renames} COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -f ${archive}
    COMMAND ${CMAKE_AR} qc ${archive} ${objects}
    COMMAND ${CMAKE_OBJCOPY} ${options} ${more_options} ${archive})
  add_library(${name} INTERFACE ${archive})
  target_link_libraries(${name} INTERFACE -Wl,--whole-archive ${archive} -Wl,--no-whole-archive Threads::Threads)
endfunction()

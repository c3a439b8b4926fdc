# arena-profile needs libdw, libelf and zlib at run time. libiberty is an archive, and the other two are headers.
set(missing "")
set(folders "")
set(libraries "")

# `package` is Debian's name for it, and the libraries follow.
macro(need package header)
  string(MAKE_C_IDENTIFIER ARENA_${header} folder)
  find_path(${folder} ${header} PATH_SUFFIXES libiberty)
  set(found ${${folder}})
  list(APPEND folders ${${folder}})
  foreach(library ${ARGN})
    find_library(ARENA_lib${library} ${library})
    list(APPEND found ${ARENA_lib${library}})
    list(APPEND libraries ${ARENA_lib${library}})
  endforeach()
  if(found MATCHES "-NOTFOUND")
    list(APPEND missing ${package})
  endif()
endmacro()

need(libdw-dev elfutils/libdwfl.h dw elf)
need(libiberty-dev demangle.h iberty)
need(zlib1g-dev zlib.h z)
need(libprotozero-dev protozero/pbf_reader.hpp)
need(nlohmann-json3-dev nlohmann/json.hpp)
if(missing)
  list(JOIN missing ", " missing)
  message(STATUS "arena-profile is left out. It needs, by their Debian names: ${missing}")
  return()
endif()

add_tool(arena-profile ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(arena-profile SYSTEM PRIVATE ${folders})
target_link_libraries(arena-profile PRIVATE ${libraries})

# The page is compiled in, as a raw string.
file(READ page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(CONFIGURE OUTPUT page.html.inc CONTENT [[R"page(@page@)page"]] @ONLY)
target_include_directories(arena-profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The tool starts a command by the arena-run that lies beside it, in the build directory as in an installation.
set(bin_to_lib .)
configure_file(${PROJECT_SOURCE_DIR}/scripts/arena-run ${PROJECT_BINARY_DIR}/arena-run @ONLY)

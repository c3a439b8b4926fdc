# The layers, lowest first. Each includes only those before it.
file(GLOB core_sources CONFIGURE_DEPENDS os/*.cpp settings/*.cpp spans/*.cpp large/*.cpp slabs/*.cpp heaps/*.cpp
  caches/*.cpp returning/*.cpp designs/*.cpp front/*.cpp stats/*.cpp profile/*.cpp)
set(api_sources api/calls.cpp api/control.cpp api/credentials.cpp api/heaps.cpp api/inspect.cpp api/malloc.cpp api/new.cpp
  api/requests.cpp api/scheduling.cpp api/stand_in.cpp api/start.cpp api/steer.cpp api/threads.cpp api/watch.cpp)

# Most processes map this code, and run it once or never.
file(GLOB seldom_run stats/*.cpp profile/*.cpp settings/*.cpp api/inspect.cpp api/requests.cpp api/stand_in.cpp api/steer.cpp
  os/files.cpp os/modules.cpp os/process.cpp os/redirect.cpp os/stack.cpp os/symbols.cpp)
set_source_files_properties(${seldom_run} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)

# Link-time optimisation would make the weak reference to the personality routine a strong one, which no C program meets.
set_source_files_properties(api/cxx_runtime_found.cpp api/cxx_runtime_linked.cpp PROPERTIES
  COMPILE_OPTIONS "-fexceptions;-fno-lto")

# The fast paths start on a cache line, and gcc keeps their instructions in the written order: 3% on a pair of calls.
set_source_files_properties(api/malloc.cpp api/new.cpp PROPERTIES
  COMPILE_OPTIONS "-falign-functions=64;$<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns2>")

# Intel's cores from Skylake to Cascade Lake decode a jump anew each time if it touches a 32-byte boundary. Keeping
# jumps clear of those saves up to 18% there. Only assemblers for x86 know the option.
include(CheckCXXCompilerFlag)
set(place_jumps -mbranches-within-32B-boundaries)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  string(PREPEND place_jumps -Wa,)
endif()
check_cxx_compiler_flag("-Werror ${place_jumps}" ARENA_CAN_PLACE_JUMPS)

# Nothing may need the C++ runtime. Unwind tables stay, because a new-handler's exception passes through our frames.
function(configure_as_allocator target)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE ARENA_VERSION_TEXT="${PROJECT_VERSION}")
  target_compile_options(${target} PRIVATE
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -fasynchronous-unwind-tables -fsized-deallocation -fno-plt
    -ffunction-sections -fdata-sections
    -fno-tree-vectorize -falign-functions=32 $<$<BOOL:${ARENA_CAN_PLACE_JUMPS}>:${place_jumps}>
    -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -U_GLIBCXX_ASSERTIONS
    $<$<NOT:$<CONFIG:Debug>>:-O2 -DNDEBUG>  # also in a project that sets no build type; -O3 is larger and no faster
    -Wall -Wextra -Wconversion -Wshadow $<$<CXX_COMPILER_ID:GNU>:-Wno-missing-attributes>)
  target_compile_features(${target} PRIVATE cxx_std_20)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# gold and mold cannot insert into their layout, and make a library that takes a little more memory.
include(CheckLinkerFlag)
set(layout ${CMAKE_CURRENT_SOURCE_DIR}/layout.ld)
check_linker_flag(C LINKER:-T,${layout} ARENA_LINKER_TAKES_LAYOUT)

# Our own calls of operator new and delete must reach a program's replacements, also where the build's flags have
# -Bsymbolic-functions, as Ubuntu's do. Linkers before binutils 2.37 cannot cancel that, but can exempt the operators.
check_linker_flag(C LINKER:-Bno-symbolic ARENA_LINKER_CANCELS_SYMBOLIC)
set(stay_replaceable $<IF:$<BOOL:${ARENA_LINKER_CANCELS_SYMBOLIC}>,-Bno-symbolic,--dynamic-list-cpp-new>)

# nodelete: threads' destructors and the helper thread outlive a dlclose. initfirst: see api/start.cpp.
function(add_shared_allocator target name)
  add_library(${target} SHARED ${api_sources} api/cxx_runtime_found.cpp ${ARGN} $<TARGET_OBJECTS:arena_layers>)
  configure_as_allocator(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map;${layout}")
  target_link_options(${target} PRIVATE -pthread LINKER:${stay_replaceable}
    $<$<BOOL:${ARENA_LINKER_TAKES_LAYOUT}>:LINKER:-T,${layout}>
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--as-needed,-z,now,-z,nodelete,-z,initfirst)
endfunction()

# Linking as C would still add the C++ runtime, were it not for this.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

add_library(arena_layers OBJECT ${core_sources})
configure_as_allocator(arena_layers)

add_shared_allocator(arena arena)

add_shared_allocator(arena_checked arena-checked api/checked.cpp)
target_compile_definitions(arena_checked PRIVATE ARENA_CHECKED)

# Programs probe for other allocators' functions and then behave differently, so only this library has them.
file(GLOB compat_sources CONFIGURE_DEPENDS compat/*.cpp)
add_shared_allocator(arena-compat arena-compat api/extras.cpp ${compat_sources})

add_library(arena_static STATIC ${api_sources} api/cxx_runtime_linked.cpp $<TARGET_OBJECTS:arena_layers>)
configure_as_allocator(arena_static)
target_compile_definitions(arena_static PRIVATE ARENA_LINKED_IN)
set_target_properties(arena_static PROPERTIES OUTPUT_NAME arena ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The layers without malloc on top, for tests and the bench.
add_library(arena_core STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:arena_layers>)
target_include_directories(arena_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(arena_core PROPERTIES LINKER_LANGUAGE CXX)

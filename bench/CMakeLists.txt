# The bench's native programs. Each is the target bench_NAME and lands in native/, where the runner looks for it.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/native)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/native)
find_package(nlohmann_json REQUIRED)

function(add_bench_program name)
  add_executable(bench_${name} ${ARGN})
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

# For code that runs inside a measured process, where libstdc++ would add time and memory.
function(link_only_libc target)
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endfunction()

add_subdirectory(cliffs)
add_subdirectory(launcher)
add_subdirectory(probes)
add_subdirectory(workloads)

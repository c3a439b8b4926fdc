set(soak_sources main.cpp worker.cpp ../../support/block.cpp ../../support/proc.cpp)

function(configure_as_soak target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${alloc_dir}/include)
  target_compile_options(${target} PRIVATE -O1 -Wall -Wextra -fno-builtin)
endfunction()

# For scripts/soak.
add_executable(soak EXCLUDE_FROM_ALL ${soak_sources})
configure_as_soak(soak)
target_link_libraries(soak PRIVATE Threads::Threads)

# The program's own pthread_create is ours, which calls the sanitizer's. It replaces a weak function, so it stays apart.
set(threads_source ${alloc_dir}/api/threads.cpp)
set_source_files_properties(${threads_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The same program and the allocator under a sanitizer. A short delay makes the helper thread and its visits frequent.
function(add_sanitized_soak name sanitizers)
  set(options -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  add_library(${name}_allocator OBJECT ${variant_sources} ${threads_source})
  configure_as_variant(${name}_allocator)
  compile_allocator_as_one_unit(${name}_allocator)
  add_library(${name}_program OBJECT ${soak_sources})
  configure_as_soak(${name}_program)
  target_compile_definitions(${name}_program PRIVATE SANITIZED)
  foreach(part IN ITEMS allocator program)
    target_compile_options(${name}_${part} PRIVATE ${options} -Og -g1)
    set_target_properties(${name}_${part} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # linted in other targets
  endforeach()

  add_renamed_archive(${name}_all ${internal_dir}/support/exports.renames "" ${name}_allocator ${name}_program)
  add_executable(${name} sanitizers.cpp)
  target_link_libraries(${name} PRIVATE ${name}_all ${options})
  target_link_options(${name} PRIVATE LINKER:--wrap=pthread_setspecific)
  foreach(mode IN LISTS design_modes)
    # Sanitizers cannot place their shadow memory under the widest randomisation of addresses.
    add_linked_test(internal.${name} ${mode} env ARENA_RETURN_DELAY=40ms setarch -R $<TARGET_FILE:${name}> 2)
  endforeach()
endfunction()

add_sanitized_soak(soak_asan_ubsan address,undefined)
add_sanitized_soak(soak_tsan thread)

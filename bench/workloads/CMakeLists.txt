find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# CLI11 and JSON are slow to compile, so they are compiled once, here. They run outside the measured loops.
add_library(workload_common STATIC common/main.cpp common/options.cpp common/report.cpp)
target_compile_features(workload_common PUBLIC cxx_std_20)
target_include_directories(workload_common PUBLIC .)
target_link_libraries(workload_common PUBLIC Threads::Threads PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Without these a compiler may merge malloc and memset into calloc, and clang calls unsized delete.
target_compile_options(workload_common PRIVATE -O1 INTERFACE -fno-builtin-malloc -fno-builtin-calloc
                       -fno-builtin-realloc -fno-builtin-free -fsized-deallocation)

foreach(name IN ITEMS loop handoff vectors fragment server)
  add_executable(workload_${name} ${name}.cpp)
  target_link_libraries(workload_${name} PRIVATE workload_common)
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

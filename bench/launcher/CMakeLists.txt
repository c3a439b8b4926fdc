add_bench_program(launcher main.cpp memory_watch.cpp process_tree.cpp tracepoints.cpp)
target_link_libraries(bench_launcher PRIVATE nlohmann_json::nlohmann_json)
# It sleeps nearly all the time, and JSON is slow to optimise.
target_compile_options(bench_launcher PRIVATE -O1)

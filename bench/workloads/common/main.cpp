#include <exception>

#include "common/workload.hpp"

int main(int argc, char** argv) try {
  workload::run(workload::parse_options(argc, argv, workload::describe()));
  workload::print_report();
  return 0;
} catch (const std::exception& error) {
  workload::fail(error.what());
}

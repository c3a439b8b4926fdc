// All that a workload needs. Each defines describe() and run(); main() is shared.
#pragma once

#include "common/blocks.hpp"
#include "common/memory.hpp"
#include "common/options.hpp"
#include "common/report.hpp"
#include "common/threads.hpp"

namespace workload {

Description describe();
void run(const Options& options);

}  // namespace workload

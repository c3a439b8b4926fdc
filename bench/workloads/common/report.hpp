// What only the workload can know, handed to the runner as one line of JSON on standard output.
#pragma once

#include <chrono>
#include <cstddef>

namespace workload {

using Clock = std::chrono::steady_clock;

// Records a figure under `name`, a string literal. It does not allocate, so it leaves the measured heap as it was.
void report(const char* name, double value);
inline void report(const char* name, std::size_t value) { report(name, static_cast<double>(value)); }

// Records how many allocator calls were made since `start`, and how long they took.
void report_calls(std::size_t calls, Clock::time_point start);

// Records the bytes that the workload holds at this moment. Any thread may call it; it does not allocate.
void report_live_bytes(std::size_t bytes);

// Prints everything that was recorded.
void print_report();

}  // namespace workload

// What the tools' command lines and messages have in common.
#pragma once

#include <chrono>
#include <string>

#include "common/failure.hpp"
#include "common/process.hpp"

namespace arena::outside {

// Each tool's main.cpp defines it.
extern const char* const kToolName;

inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

// One line on standard error, after the tool's name. The message is safe to print.
void say(const std::string& message);
[[noreturn]] void stop(int status, const std::string& message);

// Stops if standard output does not take it.
void print(std::string_view text);

// These stop at a wrong value. `what` is such as "a number of readings".
uint64_t parse_positive(const char* text, const char* what);
std::chrono::milliseconds parse_time(const std::string& text, const char* what);

// For what getopt_long() has returned, other than a tool's own option: 'h', 'v' for the version, or a mistake.
[[noreturn]] void end_at_option(int code, char** argv, const char* usage);

// Such as "process 17 (redis-server)".
std::string title_of(const Process& process);

std::string describe(pid_t id, const Failure& failure);

// For a tool that keeps a descriptor for each process of a tree.
void allow_many_files();

}  // namespace arena::outside

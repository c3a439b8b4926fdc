// The profile's files. But for name_files(), all of this is safe in a signal handler. A result is 0 or an errno.
#pragma once

#include <cstdint>
#include <string_view>

namespace arena::profile {

// Of a process's numbered dumps, the newest so many are kept. More would tell a longer story, and fill more disk.
inline constexpr uint64_t kDumpsKept = 100;

// Gives the process's own files their stem, unless they have one. False if memory ran out.
bool name_files(std::string_view name);

// A file that holds something is replaced at one stroke, or left as it was.
int write_to(const char* path);

// To STEM.PID, in the same way. The first failure gets one line. ENOTSUP without a stem.
int write_own_file();

// The same, and it also stays as STEM.PID.N, counted from 1.
int dump();

}  // namespace arena::profile

// Files, for statistics and profiles. All of this is safe in a signal handler, and none is a cancellation point.
// Unlike the rest of this layer, a function that fails sets errno.
#pragma once

#include <optional>
#include <string_view>

#include "base/range.hpp"

namespace arena::os {

inline constexpr int kStandardError = 2;

// The result is a descriptor, or negative.
int open_to_read(const char* path);
int open_to_write(const char* path);

// Replaces whatever has that name, and so follows no link.
int create_file(const char* path, unsigned permissions = 0666);

// Those of a plain file that holds something and that its owner may write. Nothing for anything else, or a link.
std::optional<unsigned> permissions_if_replaceable(const char* path);

// 0 at the end or on failure.
size_t read_some(int file, char* buffer, size_t bytes);

// A broken pipe or a limit on file size is a failure like any other, and raises no signal.
bool write_all(int file, std::string_view bytes);

bool close_file(int file);
bool rename_file(const char* from, const char* to);
bool link_file(const char* from, const char* to);
void remove_file(const char* path);

// A read-only mapping of the whole file, to be passed to unmap(). Empty on failure.
Range map_file(const char* path);

// The length of the path that was put in `buffer`, or 0.
size_t working_directory(char* buffer, size_t bytes);

// What an errno means, or nothing for a rare one.
std::string_view describe(int error);

}  // namespace arena::os

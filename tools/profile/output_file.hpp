// The files that the user asks for. Both throw Problem.
#pragma once

#include <cstdint>
#include <string>

namespace arena::outside {

// For the start, so that a mistyped path does not cost a whole run. It changes nothing.
void check_writable(const std::string& path);

enum class Packing : uint8_t { kNone, kGzip };
void write_file(const std::string& path, std::string_view bytes, Packing packing);

}  // namespace arena::outside

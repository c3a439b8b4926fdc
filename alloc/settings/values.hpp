// Values as people type them: any letter case, spaces around and before a unit, `_` for `-`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/output.hpp"

namespace arena::values {

std::string_view trim(std::string_view text);
bool same_word(std::string_view text, std::string_view word);

std::optional<bool> parse_switch(std::string_view text);
std::optional<uint64_t> parse_count(std::string_view text);

// "max", and other tools' words for it.
bool means_no_limit(std::string_view text);

// Bytes, from "4096", "64M", "64 MiB", "512Mi", "1.5g" or "129e6". Every named unit is a power of 1024.
std::optional<uint64_t> parse_size(std::string_view text);

// Milliseconds, from "250", "250ms", "1.5 s" or "2min".
std::optional<uint64_t> parse_duration(std::string_view text);

// From "USR2", "SIGUSR2" or "12". Signals that cannot be caught or that report a crash are refused.
std::optional<int> parse_signal(std::string_view text);

// The other way, in the largest unit that loses nothing: "1536KiB", "2s", "USR2". No signal is no text.
void write_size(Output& out, uint64_t bytes);
void write_duration(Output& out, uint64_t milliseconds);
void write_signal(Output& out, int signal);

}  // namespace arena::values

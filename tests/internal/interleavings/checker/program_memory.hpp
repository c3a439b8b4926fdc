// The program's variables and mappings, which every run must find as the set-up left them. Pages are write-protected
// until their first change, so only the few that ever change are copied.
#pragma once

#include <cstddef>
#include <span>

#include "base/range.hpp"

namespace checker::program_memory {

// Before any other call.
void start();

// Not so the stacks and thread-local variables, which no other thread sees, nor what is ignored.
bool is_shared(uintptr_t address);

std::span<std::byte> thread_locals();

// Zeroed and aligned to a huge page.
uintptr_t map(size_t bytes);

// Calls `visit` for each page of the range that was ever written. The others are zero.
void for_each_written_page(arena::Range range, void (*visit)(arena::Range page));

void save();
void restore();

}  // namespace checker::program_memory

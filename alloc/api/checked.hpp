// What libarena-checked.so does around each block. No other build compiles or calls these.
#pragma once

#include "large/large.hpp"

namespace arena::checked {

uintptr_t allocate(size_t size, size_t alignment, Fill fill);
void free(uintptr_t block, size_t claimed_size);

// Exactly the size that was asked for.
size_t usable_size(uintptr_t block);

// Checks and really frees every block in quarantine.
void release_quarantine();

}  // namespace arena::checked

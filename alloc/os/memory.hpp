// Memory from the kernel. Ranges are whole pages, and every call may fail.
#pragma once

#include "base/range.hpp"

namespace arena::os {

// The kernel hands out higher addresses only to those who ask for them.
inline constexpr size_t kAddressBits = 48;

enum class PageKind : uint8_t { kBase, kHuge };

// 4, 16 or 64 KiB.
size_t page_size();

// The address of new zeroed memory, or 0.
uintptr_t map(size_t bytes);
bool unmap(Range range);

// Puts new zeroed memory in the place of ours, with no advice or lock. After a failure, the range may be unmapped.
bool map_anew(Range range);

// Gives a mapping another size, keeping its contents. The result is its address, which may be new, or 0.
uintptr_t remap(Range range, size_t bytes);

// Returns the pages to the kernel. They stay mapped, and if this is true they read as zero. Locked pages are refused.
bool discard(Range range);

// Says which pages later faults in `range` should get.
bool prefer(Range range, PageKind kind);

}  // namespace arena::os

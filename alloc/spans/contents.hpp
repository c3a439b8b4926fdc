// Reading, zeroing and copying memory that may be mostly untouched. Reading such a page costs a fault, but does not
// make it resident: it gets the kernel's one page of zeros.
#pragma once

#include "base/range.hpp"

namespace arena::contents {

// Whether nearly all pages of `data` hold something other than zeros, going by a few of them.
bool looks_filled(Range data);

// Writes only to pages that hold data, and to a few near those.
void zero(Range data);

// Copies the pages that hold data. Where the source has zeros, the target is cleared by zero(), unless it is zero
// already.
enum class Target : uint8_t { kUsed, kZero };
void copy(uintptr_t to, Range from, Target target = Target::kUsed);

}  // namespace arena::contents

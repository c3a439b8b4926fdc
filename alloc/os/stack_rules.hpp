// As much of the unwind tables (.eh_frame and .eh_frame_hdr) as finding a function's caller needs. They are laid down
// in the Linux Standard Base, under "Exception Frames", and in section 6.4 of DWARF 5.
#pragma once

#include <cstdint>

namespace arena::os {

// Where a function's frame is at one of its instructions. Its top, DWARF's CFA, is the caller's stack pointer.
struct FrameRule {
  enum class Base : uint32_t { kUnknown, kStackPointer, kFramePointer };

  // A caller's register is at so many bytes from the top, which is below 0, or else one of these.
  static constexpr int32_t kUnchanged = 0;
  static constexpr int32_t kElsewhere = 1;

  Base base = Base::kUnknown;
  int32_t top_from_base = 0;
  int32_t return_address = kUnchanged;
  int32_t frame_pointer = kUnchanged;
};

// In a module's .eh_frame_hdr: the last entry (FDE) that starts at or before `code`, or null.
const void* search_unwind_index(const void* index, uintptr_t code);

// The base is unknown if the entry is null, is not for `code`, or uses what compilers do not write.
FrameRule frame_rule_at(const void* entry, uintptr_t code);

}  // namespace arena::os

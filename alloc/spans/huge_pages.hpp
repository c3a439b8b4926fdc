// The advice that the kernel gets on huge pages. Cold pages get it as they are taken:
//
//   a span that will be filled    asks for huge pages, in the chunks that it is the first to use
//   another, of a chunk or more   gets no advice, as under glibc, and so follows the system's mode
//   any other                     forbids them in its chunks, as does returning part of a chunk
//
// The page map has a bit for each chunk of ours in which huge pages may not be forbidden. So forbidding them again
// takes no system call, and never reaches another's mapping.
#pragma once

#include "spans/span.hpp"

namespace arena::huge_pages {

// Sets the bits of the chunks inside `range`, which is ours and may have any advice.
void note_allowed(Range range);

// Clears the bits of the chunks that `range` touches, before it is unmapped.
void disown(Range range);

// Asks for huge pages in whole chunks.
void request(Range chunks);

// Forbids them in the chunks that `range` touches. Huge pages that exist stay.
void forbid(Range range);

// Ends all advice and locks on cold pages by mapping them anew, where the limits allow that. False if it failed: the
// range may then be unmapped, or even another's, and must never be touched again.
[[nodiscard]] bool reset_advice(Range range);

}  // namespace arena::huge_pages

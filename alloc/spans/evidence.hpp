// Which spans will be filled, and so can have huge pages at no cost in memory. It takes no system call to find out.
//
// Slabs of blocks up to about a page need no evidence: glibc writes a header into each block, so under it all of their
// pages are resident too. A span of larger blocks is on trial if it got new pages: when it is given up, a few of them
// are looked at. Each doubling of the size has a limit on the bytes in use that were taken to be filled. It starts at
// zero, grows as such spans prove filled, and is zero again once one is not.
#pragma once

#include "spans/spans.hpp"

namespace arena::evidence {

bool will_be_filled(const spans::Request& request);

// `span` has got new pages for the request, with that expectation.
void begin_trial(Span& span, const spans::Request& request, bool is_expected_to_fill);

// Ends the span's trial, if it has one. `data` is what the program had and no longer uses, or empty for no verdict.
void end_trial(Span& span, Range data);

// Evidence grows old.
void forget();

}  // namespace arena::evidence

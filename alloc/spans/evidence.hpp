// Which spans will be filled, and so can have huge pages at no cost in memory. It takes no system call to find out.
//
// Slabs of blocks up to about a page need no evidence: glibc writes a header into each block, so under it all of their
// pages are resident too. A span of larger blocks is on trial if it got new pages: when it is given up, a few of them
// are looked at. Each doubling of the size has a limit on the bytes that are trusted to be filled at one time. The
// limit starts at zero, grows as spans of that size prove filled, and is zero again once one is not.
#pragma once

#include "spans/spans.hpp"

namespace arena::evidence {

bool will_be_filled(const spans::Request& request);

// `span` has got new pages for the request, and huge ones if it is trusted.
void begin_trial(Span& span, const spans::Request& request, bool is_trusted);

// Both do nothing for a span that is not on trial. `data` is what the program had, and no longer uses.
void end_trial(Span& span, Range data);
void cancel_trial(Span& span);

// Sets all limits to zero.
void forget();

}  // namespace arena::evidence

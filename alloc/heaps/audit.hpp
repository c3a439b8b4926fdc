// An audit has every slab filed anew. Threads race on a slab's countdown, so a heap may never hear of some frees, and
// an empty slab could otherwise count as full for good.
#pragma once

#include "base/budget.hpp"

namespace arena::audit {

// Asks for one that begins after this call. Any thread may, with any lock.
void request();

bool is_pending();

// For one thread at a time, which holds no heap's lock. False if the budget ran out first.
bool advance(Budget& budget);

// Likewise: gives up the audit in progress, and asks for a new one.
void start_anew();

}  // namespace arena::audit

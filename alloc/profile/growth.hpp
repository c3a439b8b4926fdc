// The live bytes of the sampled heap over time: each site's share of the peak, and when a dump is due.
#pragma once

#include "profile/sites.hpp"

namespace arena::profile {

// The only ways to change a site's live bytes.
void add_live_bytes(Site& site, uint64_t bytes);
void remove_live_bytes(Site& site, uint64_t bytes);

// True for one caller each time that the heap is `interval` bytes larger than when it was last true.
bool has_grown_by(uint64_t interval);

}  // namespace arena::profile

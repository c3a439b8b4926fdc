// The samples among the blocks of slabs, by the addresses of their flags. Nothing here takes a lock but the making of
// an entry, so a free may come from any thread, and a fork at any moment.
#pragma once

#include "profile/sites.hpp"
#include "slabs/flags.hpp"

namespace arena::profile {

// What a sampled block stands for.
struct Sample {
  Site* site = nullptr;
  uint64_t bytes = 0;
  uint64_t blocks = 0;  // see kWholeBlock
};

namespace flagged {

// Once. These two are false if memory ran out.
bool prepare();
bool add(const Flag& flag, const Sample& sample);

// It has no site if the flag was not added.
Sample remove(const Flag& flag);

}  // namespace flagged
}  // namespace arena::profile

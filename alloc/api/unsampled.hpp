// The way back to the fast path for an allocation that the heap profile diverted, and does not sample.
#pragma once

#include "designs/fast_path.hpp"
#include "profile/profile.hpp"

namespace arena::api {

// The profile diverts no frees, so their gate leads to the heap unless something else has to see every call.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate_unsampled(size_t size, Miss miss) {
  if (!profile::passes_unsampled(size)) return miss();
  const auto count_later = [&] {
    profile::take_back(size);
    return miss();
  };
  return fast::allocate(size, count_later, *this_thread.freeing);
}

}  // namespace arena::api

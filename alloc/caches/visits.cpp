#include "caches/visits.hpp"

#include "settings/settings.hpp"

namespace arena {
namespace {

constinit uint32_t fences = 1;
constinit bool fence_is_refused = false;

// One fence serves every gate that was closed before it.
bool fence_if_needed(const Gate& gate) {
  if (!gate.needs_fence(fences)) return true;
  fence_is_refused = fence_is_refused || settings.helper_thread == HelperThread::kOff || !os::fence_all_threads();
  if (!fence_is_refused) ++fences;
  return !fence_is_refused;
}

}  // namespace

void Visit::close(ThreadCache& cache) {
  if (cache.is_open() && cache.try_bar(fences)) cache.unbar();
}

// A cache without an owner needs no fence, so a process with one thread never asks for one.
Visit::Visit(ThreadCache& cache) : cache_(cache) {
  if (cache.is_inherited()) cache.forget_owner();
  is_barred_ = cache.try_bar(fences);
  if (!is_barred_) return;
  if (cache.has_owner() && !fence_if_needed(cache)) {
    outcome_ = Outcome::kUnfenced;
  } else if (!cache.is_owner_inside()) {
    outcome_ = Outcome::kEntered;
  }
}

Visit::~Visit() {
  if (is_barred_) cache_.unbar();
}

}  // namespace arena

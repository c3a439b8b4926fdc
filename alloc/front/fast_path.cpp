#include "front/fast_path.hpp"

#include "front/blocks.hpp"
#include "front/slow_call.hpp"

namespace arena::fast {
namespace {

[[gnu::noinline]] void free_by_the_general_path(uintptr_t block, ThreadCache& cache) {
  cache.leave();
  blocks::free(block);
}

}  // namespace

void end_countdown(Slab& slab) {
  if (this_thread.is_inside) return;
  const Inside inside;
  if (Heap::hear_of_frees(slab)) keep_up();
}

void free_by_detour(uintptr_t block, Slab& slab, Flag& flag, ThreadCache& cache) {
  const Detour detour = slab.detour;
  if (detour == Detour::kDelay) {
    if (cache.try_delay(slab, flag)) [[likely]] {
      cache.remote_frees += 1;
      return cache.leave();
    }
    if (cache.should_delay()) return free_by_the_general_path(block, cache);
  }
  if (flag.load(kRelaxed) != State::kLive) [[unlikely]] {
    return free_by_the_general_path(block, cache);
  }
  cache.remote_frees += cache.is_remote(slab) ? 1 : 0;
  if (detour == Detour::kStack && cache.try_stack(slab, flag, block)) [[likely]] {
    return cache.leave();
  }
  if (slab.heap_sees_frees) [[unlikely]] {
    return free_by_the_general_path(block, cache);
  }
  cache.leave();
  if (slab.set_free(flag)) end_countdown(slab);
}

}  // namespace arena::fast

# plant(BUG SCENARIO FAULT FILE RIGHT WRONG): with the expression RIGHT of alloc/FILE changed to WRONG, exploring the
# scenario must end in a fault that matches FAULT. Where RIGHT needs context to be unique, it stands between two @.

plant(woken_thread_forgets_other_sleepers mutex_3 "deadlock" os/mutex.hpp
  "state_.exchange(kHeldWithWaiters, kAcquire) != kFree"
  "!try_lock() && state_.exchange(kHeldWithWaiters, kAcquire) != kFree")
plant(spin_takes_mutex_without_exchange mutex_twice_2 "data race" os/mutex.hpp
  "state_.load(kRelaxed) == kFree && try_lock()"
  "state_.load(kAcquire) == kFree && (state_.store(kHeld, kRelaxed), true)")
plant(unlock_does_not_release mutex_2 "data race" os/mutex.hpp
  "state_.exchange(kFree, kRelease)" "state_.exchange(kFree, kRelaxed)")

plant(inbox_is_emptied_in_two_steps frees_2 "a block was lost" slabs/inbox.hpp
  "state_.exchange(0, kAcquire)" "[&] { const auto all = state_.load(kAcquire); open(); return all; }()")
plant(inbox_is_emptied_without_acquire frees_2 "data race" slabs/inbox.hpp
  "state_.exchange(0, kAcquire)" "state_.exchange(0, kRelaxed)")

plant(exit_leaves_inbox_open exit_2 "a block was lost" designs/tiered.cpp "heap.inbox.close()" "heap.inbox.take()")
plant(closing_does_not_release exit_3 "livelock" slabs/inbox.hpp
  "state_.exchange(kClosed, kAcquireRelease)" "state_.exchange(kClosed, kAcquire)")

plant(slab_is_adopted_twice adoption_2 "data race|inconsistent|stopped itself" designs/tiered.cpp
  "if (@slab.owner.load(kRelaxed) == &global_heap@) global_heap.hand_over" "true")
plant(free_misses_adoption adoption_3 "data race|inconsistent|stopped itself" designs/delivery.cpp
  "slab.owner.load(kRelaxed) != &owner" "false")

plant(reused_heap_keeps_old_parcels reuse_3 "data race|inconsistent|stopped itself" designs/thread_heap.cpp
  "owns(slab)" "true")

plant(visitor_does_not_fence tick_2 "data race" designs/visits.cpp "refused = !@os::fence_all_threads()@" "true")
plant(owner_does_not_fence tick_2 "data race" designs/gate.hpp "light_fence()" "void()")
plant(old_fence_serves_again trim_both_2 "data race" designs/gate.hpp "closed_at_ == fences" "fences == 0")
plant(visitor_ignores_busy_owner interrupt_2 "data race" designs/gate.hpp "&& @busy_.load(kAcquire)@ == 0" "0U")
plant(leaving_does_not_release tick_2 "data race" designs/gate.hpp
  "busy_.store(0, kRelease)" "busy_.store(0, kRelaxed)")
plant(census_ignores_busy_owner census_2 "data race" designs/visits.cpp "heap.is_owner_inside()" "false")

# plant(BUG SCENARIO FAULT FILE PLACE RIGHT WRONG): in alloc/FILE, the first expression RIGHT from the text PLACE on is
# changed to WRONG. Exploring the scenario, as far as the tests do, must then end in a fault that matches FAULT.
set(corruption "data race|inconsistent|stopped itself|segmentation|handed out twice|changed while")

# ---- The mutex ----
plant(woken_thread_forgets_other_sleepers mutex_3 "deadlock" os/mutex.hpp "void wait("
  "state_.exchange(kHeldWithWaiters, kAcquire) != kFree"
  "!try_lock() && state_.exchange(kHeldWithWaiters, kAcquire) != kFree")
plant(spin_takes_mutex_without_exchange mutex_twice_2 "data race" os/mutex.hpp "void wait("
  "state_.load(kRelaxed) == kFree && try_lock()"
  "state_.load(kAcquire) == kFree && (state_.store(kHeld, kRelaxed), true)")
plant(unlock_does_not_release mutex_2 "data race" os/mutex.hpp "void unlock("
  "state_.exchange(kFree, kRelease)" "state_.exchange(kFree, kRelaxed)")

# ---- The inbox ----
plant(inbox_is_emptied_in_two_steps frees_2 "lost" remote/inbox.hpp "Parcel pop("
  "arrived_.exchange(0, kAcquire)" "[&] { const auto all = arrived_.load(kAcquire); arrived_.store(0, kRelaxed); return all; }()")
plant(inbox_is_emptied_without_acquire frees_2 "data race" remote/inbox.hpp "Parcel pop("
  "arrived_.exchange(0, kAcquire)" "arrived_.exchange(0, kRelaxed)")

# ---- A thread's end, adoption, and the reuse of a heap ----
plant(exit_keeps_its_outbox exit_2 "lost" heaps/thread_heap.cpp "::flush_all(" "outbox_.flush(post)"
  "budget.left() > Budget::kSlice ? void() : outbox_.flush(post)")
plant(heap_is_spare_before_it_is_left reuse_2 "${corruption}" heaps/thread_heap.cpp "::detach(" "heap.flush_all(budget)"
  "spare = &heap, heap.flush_all(budget)")
plant(slab_is_adopted_twice adoption_2 "${corruption}" designs/tiered.cpp "void free(" "global.owns(slab)" "true")
plant(free_misses_adoption adoption_3 "${corruption}" heaps/shared_heap.cpp "void free(" "heap.owns(slab)" "true")
plant(reused_heap_keeps_old_parcels reuse_3 "${corruption}" heaps/heap_release.cpp "::receive_or_forward(" "&owner != this" "false")

# ---- The gate ----
plant(visitor_does_not_fence tick_2 "data race" heaps/visits.cpp "fence_if_needed(" "os::fence_all_threads()" "true")
plant(owner_does_not_fence tick_2 "data race" heaps/gate.hpp "void enter(" "light_fence()" "void()")
plant(old_fence_serves_again trim_both_2 "data race" heaps/gate.hpp "needs_fence(" "closed_at_ == fences" "fences == 0")
plant(visitor_ignores_busy_owner backlog_2 "data race" heaps/gate.hpp "bool is_owner_inside(" "busy_.load(kAcquire)" "0U")
plant(leaving_does_not_release tick_2 "data race" heaps/gate.hpp "void leave(" "kRelease" "kRelaxed")
plant(census_ignores_busy_owner census_2 "data race" stats/census.cpp "gather_by_visits(" "visit.reach() != Reach::kAll" "false")

# ---- The handshake ----
plant(owner_does_not_shake_hands handshake_slow_2 "data race" heaps/gate.hpp "admits_to_slabs(" "shake_hands()" "void()")
plant(visitor_does_not_shake_hands handshake_slow_2 "data race" heaps/visits.cpp "::try_again(" "heap_.shake_hands()" "void()")
plant(handshake_gives_the_bins handshake_fast_2 "data race" heaps/visits.cpp "::try_again(" "Reach::kSlabs" "Reach::kAll")

# ---- The stack of active heaps ----
plant(dropped_heap_forgets_its_inbox active_parcel_2 "lost" heaps/active.hpp "void drop(Heap" "heap.inbox.empty()" "true")
plant(dropping_does_not_acquire active_parcel_2 "lost" heaps/active.hpp "void drop(Heap" "kAcquireRelease" "kRelease")
plant(stack_is_taken_in_two_steps active_wake_2 "lost" heaps/active.hpp "take_all(" "newest.exchange(nullptr, kAcquire)"
  "[] { Heap* all = newest.load(kAcquire); newest.store(nullptr, kRelaxed); return all; }()")

# ---- A sweep with the lock let go ----
plant(free_moves_a_slab_that_is_swept sweep_free_2 "${corruption}" heaps/heap.cpp "::on_alarm("
  "slab.state == SlabState::kSweeping" "false")
plant(slab_is_adopted_while_swept sweep_adoption_2 "${corruption}" designs/tiered.cpp "void free("
  "slab.state != SlabState::kSweeping" "true")

# ---- Shards ----
plant(taker_locks_its_own_shard shard_take_2 "data race" spans/spans.cpp "Taken take_from(" "shard.lock"
  "shards[request.shard].lock")
plant(span_goes_back_under_another_lock shard_give_2 "data race" spans/spans.cpp "void give(" "shard.lock"
  "shards[span.range.bytes > kMiB && span.range.bytes < 2 * kMiB ? kShards - 1 : span.shard].lock")
plant(spans_merge_across_shards shard_border_2 "${corruption}" spans/free_spans.cpp "free_span_at(" "span->shard == shard" "true")
plant(span_stays_listed_while_it_is_returned shard_trim_2 "data race|changed while" spans/release.cpp "size_t return_oldest("
  "os::discard(pages)" "os::discard(Range::between(pages.start, pages.end() + kGranule))")

# ---- Fork ----
plant(lock_is_kept_though_a_fork_has_come fork_lock_2 "inside a lock" os/lock.hpp "mutex_.lock();" "!is_fork_pending()" "true")
plant(fork_does_not_wait_for_shards fork_lock_2 "inside a lock" spans/spans.cpp "void before_fork(" "shard.lock.drain()" "void()")
plant(child_trusts_what_is_torn stuck_shard_2 "${corruption}" os/lock.hpp "bool reclaim(" "is_changing_" "false")
plant(child_trusts_a_torn_heap stuck_global_2 "${corruption}" heaps/shared_heap.cpp "void after_fork_in_child(" "give_up(heap)" "void()")
plant(child_keeps_a_barred_heap stuck_trim_2 "deadlock" heaps/thread_heap.cpp "::inherit(" "own->is_barred()" "false")

# ---- The helper thread ----
plant(helper_starts_after_the_last_thread helper_start_3 "outlives" returning/helper.cpp "void start_if_wanted("
  "threads < least_threads()" "false")
plant(helper_is_not_joined helper_end_3 "outlives|data race" returning/helper.cpp "bool stop(" "os::join_thread(handle)" "void()")
plant(parked_helper_is_not_woken_to_end helper_parked_end_3 "deadlock" returning/helper.cpp "bool stop("
  "os::futex_wake_one(helper_state)" "void()")
plant(helper_parks_without_a_second_look helper_parks_2 "parked while" returning/helper.cpp "void park("
  "returning::holds_anything()" "false")
plant(child_keeps_the_helpers_lock helper_fork_3 "deadlock" returning/helper.cpp "void after_fork_in_child("
  "new (&lock) os::Mutex" "&lock")

# plant(BUG SCENARIO FAULT FILE PLACE RIGHT WRONG [LONG]): in alloc/FILE, the first expression RIGHT from the text PLACE
# on is changed to WRONG. Exploring the scenario, to its quick bound or its long one, must then end in such a FAULT.
# PLACE is a function's name where that is enough. In RIGHT, `(...)` stands for any arguments; in WRONG, `@` is RIGHT.
set(corruption "data race|inconsistent|stopped itself|segmentation|handed out twice|changed while|endless loop")

# ---- The mutex ----
plant(woken_thread_forgets_other_sleepers mutex_3 "deadlock" os/mutex.hpp "void wait("
  "state_.exchange(kHeldWithWaiters, kAcquire) != kFree"
  "!try_lock() && state_.exchange(kHeldWithWaiters, kAcquire) != kFree")
plant(spin_takes_mutex_without_exchange mutex_twice_2 "data race" os/mutex.hpp "void wait("
  "state_.load(kRelaxed) == kFree && try_lock()"
  "state_.load(kAcquire) == kFree && (state_.store(kHeld, kRelaxed), true)")
plant(unlock_does_not_release mutex_2 "data race" os/mutex.hpp "void unlock("
  "state_.exchange(kFree, kRelease)" "state_.exchange(kFree, kRelaxed)")

# ---- The flags ----
plant(free_does_not_release refill_2 "data race" slabs/slab.hpp "bool set_free(" "kRelease" "kRelaxed")
plant(scan_does_not_acquire refill_2 "data race" slabs/flags.hpp "uint64_t free_in_group(" "kAcquire" "kRelaxed")

# ---- A thread's end, and the reuse of its cache ----
plant(exit_keeps_its_bins exit_2 "lost|${corruption}" caches/thread_cache.cpp "::give_up(" "home->close(...)" "void()")
plant(cache_is_spare_before_it_is_left reuse_2 "${corruption}" caches/thread_caches.cpp "::detach(" "cache.flush(...)"
  "spare = &cache, @")

# ---- A slab that passes between shards ----
plant(slab_keeps_its_heap_on_its_way offer_free_2 "${corruption}" heaps/heap.cpp "::leave("
  "slab.heap.store(...)" "void()")
plant(free_misses_that_the_slab_has_left offer_free_2 "${corruption}" heaps/heap.hpp "void try_with_heap_of("
  "heap->has(...)" "true")

# ---- A lost countdown ----
plant(ticks_do_not_audit lost_to_sweep_2 "idle process keeps" heaps/audit.cpp "audit_page(" "heap.file(...)" "void()")
plant(trim_does_not_audit lost_to_exit_2 "lost" heaps/audit.cpp "audit_page(" "heap.file(...)" "void()")

# ---- A late free on a recycled record ----
plant(late_free_reads_a_new_slabs_record late_slab_2 "data race" slabs/slab.hpp "bool set_free(" "countdown - 1"
  "span().offset < kPageUnit ? @ : 0")
plant(late_free_reads_a_large_blocks_record late_large_2 "data race" slabs/slab.hpp "bool set_free(" "countdown - 1"
  "span().offset < kPageUnit ? @ : 0")
plant(late_free_trusts_its_first_look late_large_2 "${corruption}" heaps/heap.hpp "void try_with_heap_of("
  "heap->has(...)" "true")

# ---- A sweep with the lock let go ----
plant(free_moves_a_slab_that_is_swept sweep_free_2 "${corruption}" heaps/heap.cpp "::file("
  "slab.place == Place::kSweeping" "false")

# ---- A private heap's reset ----
plant(reset_misses_the_slab_that_is_swept reset_sweep_2 "outlasted" heaps/heap_release.cpp "::drop_everything("
  "std::exchange(...)" "nullptr")
plant(audit_trusts_its_first_look reset_audit_2 "${corruption}" heaps/heap.hpp "void try_with_heap_of("
  "heap->has(...)" "true")

# ---- The gate ----
plant(visitor_does_not_fence tick_2 "data race" caches/visits.cpp "fence_if_needed(" "os::fence_all_threads()" "true")
plant(visitor_enters_without_membarrier unfenced_trim_2 "data race" caches/visits.cpp "fence_if_needed("
  "os::fence_all_threads()" "@ || true")
plant(owner_does_not_fence tick_2 "data race" caches/gate.hpp "void enter(" "light_fence()" "void()")
plant(old_fence_serves_again trim_run_2 "data race" caches/gate.hpp "needs_fence(" "closed_at_ == fences" "fences == 0")
plant(visitor_ignores_busy_owner trim_slab_2 "data race" caches/gate.hpp "bool is_owner_inside(" "busy_.load(...)" "0U")
plant(leaving_does_not_release tick_2 "data race" caches/gate.hpp "void leave(" "kRelease" "kRelaxed")

# ---- A sleeper's stack and delayed frees ----
plant(popping_skips_the_gate stack_2 "data race" front/fast_path.hpp "allocate(SizeClass" "gate.enter()" "void()")
plant(delaying_skips_the_gate delayed_2 "${corruption}|idle process keeps" front/fast_path.hpp "// ---- Freeing"
  "gate.enter()" "void()")
plant(sleeper_keeps_its_stack stack_asleep_2 "idle process keeps" caches/thread_cache.cpp "::give_up("
  "Heap::set_free(...)" "void()")
plant(sleeper_keeps_its_delayed_frees delayed_2 "idle process keeps" caches/thread_cache.cpp "::flush("
  "set_delayed_free()" "void()")

# ---- The stack of active caches ----
plant(stack_is_taken_in_two_steps active_2 "idle process keeps" heaps/active.hpp "take_all(" "newest_.exchange(...)"
  "[this] { Item* all = newest_.load(kAcquire); newest_.store(nullptr, kRelaxed); return all; }()")

# ---- Shards ----
plant(taker_locks_its_own_shard shard_take_2 "data race" spans/spans.cpp "Taken take_from(" "shard.lock"
  "shards[request.shard].lock")
plant(span_goes_back_under_another_lock shard_give_2 "data race" spans/spans.cpp "void give(" "shard.lock"
  "shards[span.range.bytes > kMiB && span.range.bytes < 2 * kMiB ? kShards - 1 : span.shard + 0U].lock")
plant(spans_merge_across_shards shard_border_2 "${corruption}" spans/free_spans.cpp "is_free_beside("
  "other->free_in == span.shard + 1" "other->free_in != 0")
plant(span_stays_listed_while_it_is_returned shard_trim_2 "${corruption}" spans/release.cpp "Sent send_back("
  "shard.free.cut(...)" "void(os::Unlocked(shard.lock)), os::discard(range), @")

# ---- Fork ----
plant(lock_is_kept_though_a_fork_has_come fork_lock_2 "inside a lock" os/lock.hpp "mutex_.lock();"
  "!is_fork_pending()" "true")
plant(fork_does_not_wait_for_shards fork_lock_2 "inside a lock" spans/spans.cpp "void before_fork("
  "shard.lock.drain()" "void()")
plant(child_trusts_what_is_torn stuck_shard_2 "${corruption}" os/lock.hpp "bool reclaim(" "is_changing_" "false")
plant(child_trusts_a_torn_heap stuck_offer_2 "never park|lost slabs|${corruption}" heaps/heaps.cpp
  "::after_fork_in_child(" "rebuild(...)" "void()")
plant(child_waits_for_a_missing_owner fork_fast_2 "never park|lost slabs" caches/gate.hpp "void forget_owner("
  "leave()" "void()")
plant(delayed_free_counts_before_it_is_noted fork_fast_2 "segmentation" caches/thread_cache.hpp "bool try_delay("
  "delayed_.load(...)" "delayed_count_ += 1, @")

# ---- The helper thread ----
plant(helper_starts_after_the_last_thread helper_start_3 "outlives" returning/helper.cpp "void start_if_wanted("
  "threads < least_threads()" "false")
plant(helper_is_not_joined helper_end_3 "outlives|data race" returning/helper.cpp "bool stop("
  "os::join_thread(handle)" "void()")
plant(parked_helper_is_not_woken_to_end helper_parked_end_3 "deadlock" returning/helper.cpp "bool stop("
  "os::futex_wake_one(helper_state)" "void()")
plant(helper_parks_without_a_second_look helper_parks_2 "parked while" returning/helper.cpp "void park("
  "returning::holds_anything()" "false")
plant(free_does_not_wake_the_helper helper_parked_lock_2 "parked helper" front/fast_path.cpp "end_countdown("
  "keep_up()" "void()")
plant(child_keeps_the_helpers_lock helper_fork_3 "deadlock" returning/helper.cpp "void after_fork_in_child("
  "new (&lock) os::Mutex" "&lock" LONG)

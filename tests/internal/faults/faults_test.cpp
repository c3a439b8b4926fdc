// One program is run again and again, with each system call failing at each point in turn: once, and from then on.
#include <sys/mman.h>

#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "internal/support/tested.hpp"
#include "os/memory.hpp"
#include "returning/helper.hpp"
#include "returning/policy.hpp"

namespace arena {
namespace {

class FaultyRun {
 public:
  explicit FaultyRun(bool may_be_refused) : may_be_refused_(may_be_refused) {}

  void use_everything() {
    os::map(os::page_size());  // so that chunks have to be aligned
    Actor other;
    allocate_small();
    resize_large();
    other.run([&] { free_some(2), allocate_small(); });
    use_private_heap();
    for (int i = 0; i < 2; ++i) keep(tested_malloc(3 * kMiB), 3 * kMiB);
    arena_trim();
    helper::note_thread(), helper::note_thread(), helper::start_if_wanted();
    returning::tick();  // not by the clock, which would wake the helper and make the order of calls a matter of chance
    arena_stats stats{};
    EXPECT_EQ(arena_stats_read(&stats, sizeof stats), sizeof stats);
    allocate_small();
    free_some(3);
    arena_trim();
  }

  // A cache that could not be visited is flushed by its next owner.
  void recover_and_free_everything() {
    may_be_refused_ = false;
    resize_large();
    free_some(1);
    arena_trim();
    Actor().run([&] { allocate_small(), free_some(1), arena_trim(); });
    helper::give_way();
    arena_trim();
    spans::unmap_free();
  }

 private:
  // A refusal must be one that the failing call explains, and say ENOMEM.
  [[nodiscard]] bool is_granted(const void* block) const {
    EXPECT_TRUE(block != nullptr || (may_be_refused_ && fake::faults() != 0 && errno == ENOMEM));
    errno = 0;
    return block != nullptr;
  }

  void* keep(void* block, size_t size) {
    if (is_granted(block)) ledger_.add({address_of(block), size});
    return block;
  }

  void free(void* block) {
    if (block != nullptr) ledger_.remove(address_of(block));
    errno = EDOM;
    tested_free(block);
    EXPECT_EQ(errno, EDOM);
  }

  void free_some(size_t stride) {
    for (size_t place = 0; place < ledger_.size(); place += stride - 1) free(pointer_to(ledger_.pick(place).start));
  }

  void* keep_zeroed(size_t size) {
    void* block = tested_calloc(size, 1);
    EXPECT_TRUE(block == nullptr || looks_zero({address_of(block), size}));
    return keep(block, size);
  }

  void allocate_small() {
    for (const size_t size : {24, 24, 3000, 3000, 70'000}) keep(tested_malloc(size), size);
    for (const size_t size : {24, 40'000, 40'000, 70'000}) keep_zeroed(size);
  }

  void resize_large() {
    free(keep(tested_memalign(4 * kMiB, 100), 100));
    free(keep(tested_malloc(2 * kMiB), 2 * kMiB));
    free(keep_zeroed(2 * kMiB));
    free(keep_zeroed(256 * kMiB + 1));
    void* block = keep(tested_malloc(3 * kMiB), 3 * kMiB);
    for (const size_t size : {8 * kMiB, 20 * kMiB + 1, 5 * kMiB}) {
      void* resized = block == nullptr ? nullptr : tested_realloc(block, size);
      if (block == nullptr || !is_granted(resized)) continue;
      ledger_.move(address_of(std::exchange(block, resized)), {address_of(resized), size});
    }
    free(block);
  }

  void use_private_heap() {
    arena_heap* heap = arena_heap_create(0);
    if (!is_granted(heap)) return;
    const std::array kept{keep(arena_heap_malloc(heap, 100), 100), keep(arena_heap_malloc(heap, 6 * kMiB), 6 * kMiB)};
    for (void* block : kept) {
      if (block != nullptr) ledger_.remove(address_of(block));
    }
    arena_heap_destroy(heap);
  }

  bool may_be_refused_;
  Ledger ledger_;
};

// The result is how many faults there were.
size_t run_with_fault(fake::Call call, fake::Failing failing, size_t nth) {
  fake::fail(call, failing, nth);
  FaultyRun run(call == fake::Call::kMmap);
  run.use_everything();
  fake::heal();
  crosscheck::of_everything();
  run.recover_and_free_everything();

  constexpr size_t kMostForRecords = 8 * kMiB;
  crosscheck::of_nothing_left();
  EXPECT_LE(fake::mapped_bytes(), account.mapped + kMostForRecords + fake::bytes_refused_to_unmap());
  EXPECT_EQ(fake::take_messages(), "");
  return fake::faults();
}

class EachCall : public testing::TestWithParam<fake::Call> {};

TEST_P(EachCall, FailsAtEachPointInTurnWithNoLeakAndNoChangedBlock) {
  void* shared = mmap(nullptr, sizeof(size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  size_t& faults = *static_cast<size_t*>(shared);
  size_t runs = 0;
  size_t total = 0;
  for (const Machine& machine : every_design()) {
    for (const fake::Failing failing : {fake::Failing::kOnce, fake::Failing::kFromThenOn}) {
      for (size_t nth = 1;; ++nth, ++runs, total += faults) {
        faults = 0;
        ASSERT_TRUE(passes_on(machine, [&] { faults = run_with_fault(GetParam(), failing, nth); }))
            << machine.name << ": call " << nth << (failing == fake::Failing::kOnce ? " alone" : " and all after it");
        if (faults == 0) break;
      }
    }
  }
  EXPECT_GT(runs, 0U);
  std::printf("%zu faults injected in %zu runs\n", total, runs);
}

constexpr std::array kCallNames{"mmap", "munmap", "mremap", "madvise", "mincore", "membarrier", "pthread_create"};

INSTANTIATE_TEST_SUITE_P(Faults, EachCall,
                         testing::Values(fake::Call::kMmap, fake::Call::kMunmap, fake::Call::kMremap,
                                         fake::Call::kMadvise, fake::Call::kMincore, fake::Call::kMembarrier,
                                         fake::Call::kCreateThread),
                         [](const auto& each) { return kCallNames.at(each.index); });

}  // namespace
}  // namespace arena

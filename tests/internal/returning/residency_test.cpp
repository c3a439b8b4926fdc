// Which pages the kernel has resident, after blocks of many sizes were freed in any order and by any thread.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <set>

#include "internal/front/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

constexpr std::array<size_t, 9> kMixedSizes{48, 400, 1024, 1500, 3000, 5000, 12'000, 50'000, 100'000};

// Two threads, and the blocks that they hold, in the order of their allocation.
class TwoThreads {
 public:
  void allocate_written() {
    for (const size_t size : kMixedSizes) {
      on_either([&] {
        for (const uintptr_t block : allocate_many(size, std::min<size_t>(600 * kKiB / size, 2000))) {
          live.push_back({block, blocks::usable_size(blocks::span_of(block))});
          touch(live.back());
          add_pages(live.back(), pages_ever_used);
        }
      });
    }
  }

  // Frees up to `longest` neighbours after each stretch of up to `gap`.
  void free_stretches(size_t longest, size_t gap) {
    Blocks freed;
    for (size_t place = random_() % gap; place < live.size(); place += 1 + random_() % gap) {
      for (size_t count = 1 + random_() % longest; count != 0 && place < live.size(); --count) {
        freed.push_back(std::exchange(live[place++], {}).start);
      }
    }
    std::erase_if(live, [](Range block) { return block.empty(); });
    std::ranges::shuffle(freed, random_);
    const auto middle = freed.begin() + std::ssize(freed) / 2;
    threads_[0].run([&] { free_all({freed.begin(), middle}); });
    threads_[1].run([&] { free_all({middle, freed.end()}); });
  }

  [[nodiscard]] std::set<uintptr_t> pages_in_use() const {
    std::set<uintptr_t> pages;
    for (const Range block : live) add_pages(block, pages);
    return pages;
  }

  std::vector<Range> live;
  std::set<uintptr_t> pages_ever_used;

 private:
  static void add_pages(Range block, std::set<uintptr_t>& pages) {
    const Range all = block.outer(os::page_size());
    for (uintptr_t page = all.start; page < all.end(); page += os::page_size()) pages.insert(page);
  }

  void on_either(const std::function<void()>& work) { threads_[random_() % 2].run(work); }

  std::mt19937 random_{1};
  std::array<Actor, 2> threads_;
};

bool is_resident(uintptr_t page) { return fake::is_mapped(page) && fake::resident_bytes({page, os::page_size()}) != 0; }

// A page that was only read counts as resident too, but it is the kernel's page of zeros, which has other users.
bool takes_memory(uintptr_t page) {
  constexpr size_t kExclusiveBit = 56;
  const auto real_page = static_cast<size_t>(getpagesize());
  std::vector<uint64_t> entries(os::page_size() / real_page);
  const int map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  const size_t bytes = entries.size() * sizeof(uint64_t);
  REQUIRE(pread(map, entries.data(), bytes, static_cast<off_t>(page / real_page * sizeof(uint64_t))) > 0);
  close(map);
  return std::ranges::any_of(entries, [](uint64_t entry) { return (entry & bit(kExclusiveBit)) != 0; });
}

TEST_ON(every_design, Residency, NoFreeMakesAPageOfABlockResident) {
  TwoThreads program;
  program.allocate_written();
  ASSERT_TRUE(std::ranges::all_of(program.pages_ever_used, takes_memory));
  for (const uintptr_t page : program.pages_ever_used) madvise(pointer_to(page), os::page_size(), MADV_DONTNEED);
  for (const size_t longest : {2, 30, 10'000}) {
    program.free_stretches(longest, 4);
    EXPECT_EQ(std::ranges::count_if(program.pages_ever_used,
                                    [](uintptr_t page) { return is_resident(page) && takes_memory(page); }),
              0)
        << longest;
    blocks::trim();
  }
}

// A span in use may keep a page unless that lies wholly among a slab's blocks: the span's ends are rounding, and a
// page that is larger than a granule may be shared with its neighbour.
bool is_kept_by_a_span(uintptr_t start, const std::vector<Range>& live) {
  const Range page{start, os::page_size()};
  return std::ranges::any_of(live, [&](Range block) {
    Span& span = blocks::span_of(block.start);
    if (span.range.overlap(page).empty()) return false;
    const Slab& slab = Slab::of(span);
    return !span.is(SpanKind::kSlab) || page.start < slab.start || page.end() > slab.block_at(slab.blocks);
  });
}

TEST_ON(every_design, Residency, AfterATrimNoWhollyFreePageIsResident) {
  TwoThreads program;
  for (const auto& [longest, gap] : {std::pair(3, 60), std::pair(8, 8), std::pair(200, 2)}) {
    if (longest != 8) program.allocate_written();
    program.free_stretches(longest, gap);
    blocks::trim();
    const std::set<uintptr_t> in_use = program.pages_in_use();
    const auto is_wasted = [&](uintptr_t page) {
      return !in_use.contains(page) && is_resident(page) && !is_kept_by_a_span(page, program.live);
    };
    EXPECT_EQ(std::ranges::count_if(program.pages_ever_used, is_wasted), 0) << "of stretches up to " << longest;
  }
}

}  // namespace
}  // namespace arena

// How much memory goes back to the kernel once a program falls idle.
#include <unistd.h>

#include <algorithm>

#include "common/chain.hpp"
#include "common/workload.hpp"

namespace workload {
namespace {

constexpr SizeRange kSizes{16, 257};
constexpr std::size_t kKeptOneIn = 100;

std::size_t live_bytes(const std::vector<Chain>& chains) {
  std::size_t bytes = 0;
  for (const Chain& chain : chains) bytes += chain.bytes;
  return bytes;
}

// The least that any allocator could keep resident, given where this one put the blocks.
std::size_t bytes_of_pages_under(const std::vector<Chain>& chains) {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<std::uintptr_t> pages;
  for (const Chain& chain : chains) {
    for (const Link* link = chain.head; link != nullptr; link = link->next) {
      const auto address = reinterpret_cast<std::uintptr_t>(link);
      pages.insert(pages.end(), {address / page_bytes, (address + link->bytes - 1) / page_bytes});
    }
  }
  std::sort(pages.begin(), pages.end());
  return static_cast<std::size_t>(std::unique(pages.begin(), pages.end()) - pages.begin()) * page_bytes;
}

class Burst {
 public:
  explicit Burst(const Options& options) : options_(options), chains_(options.threads) { report_live_bytes(0); }

  void build(std::size_t index) {
    chains_[index] = build_chain(options_.scaled(kGiB / chains_.size()), kSizes, Random(index));
  }

  void measure_peak() const {
    report_live_bytes(live_bytes(chains_));
    report("peak_live_bytes", live_bytes(chains_));
    report("busy_resident_bytes", resident_bytes());
  }

  void release(std::size_t index) {
    const bool sparse = options_.form == "sparse";
    chains_[index] = thin_chain(chains_[index], [=](std::size_t at) { return sparse && at % kKeptOneIn == 0; });
  }

  // Nothing calls the allocator between the last free and the reading.
  void idle_and_measure() const {
    report_live_bytes(live_bytes(chains_));
    std::this_thread::sleep_for(options_.idle);
    report("idle_resident_bytes", resident_bytes());
    report_live_bytes(live_bytes(chains_));
    report("kept_page_bytes", bytes_of_pages_under(chains_));
    for (const Chain& chain : chains_) thin_chain(chain, [](std::size_t /*position*/) { return true; });
  }

 private:
  const Options& options_;
  std::vector<Chain> chains_;
};

// An allocator may treat a process with one thread differently, so this one starts none.
void run_on_main_thread(Burst& burst) {
  burst.build(0);
  burst.measure_peak();
  burst.release(0);
  burst.idle_and_measure();
}

// The owners of the blocks stay alive, asleep, until the reading is taken.
void run_on_owners(Burst& burst, std::size_t owners, bool remote) {
  Semaphore arrived;
  Semaphore may_release;
  Semaphore may_exit;
  run_threads(owners + 1, [&](std::size_t index) {
    if (index < owners) {
      burst.build(index);
      arrived.release();
      may_release.acquire();
      if (!remote) burst.release(index);
      arrived.release();
      may_exit.acquire();
      return;
    }
    arrived.acquire(owners);
    burst.measure_peak();
    may_release.release(owners);
    arrived.acquire(owners);
    for (std::size_t owner = 0; remote && owner < owners; ++owner) burst.release(owner);
    burst.idle_and_measure();
    may_exit.release(owners);
  });
}

}  // namespace

Description describe() {
  return {.summary = "Allocate 1 GiB of small blocks; free all, all but one in 100, or all on another thread; sleep.",
          .forms = {"all", "sparse", "remote"},
          .has_idle_tail = true};
}

void run(const Options& options) {
  Burst burst(options);
  const bool remote = options.form == "remote";
  options.threads == 1 && !remote ? run_on_main_thread(burst) : run_on_owners(burst, options.threads, remote);
}

}  // namespace workload

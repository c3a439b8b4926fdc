#include "internal/support/machine.hpp"

#include <unistd.h>

#include "front/lifecycle.hpp"
#include "internal/support/fake_kernel.hpp"
#include "spans/account.hpp"

namespace arena {

bool Machine::is_possible() const { return page_bytes == 0 || page_bytes >= static_cast<size_t>(getpagesize()); }

void Machine::boot() const {
  if (page_bytes != 0) fake::boot(page_bytes);
  std::vector<const char*> entries = environment;
  entries.push_back(nullptr);
  if (!environment.empty()) lifecycle::start(const_cast<char**>(entries.data()));
}

Machines real_kernel() {
  static const Machine machine{"the real kernel", 0};
  return {&machine, 1};
}

Machines every_page_size() {
  static const std::vector<Machine> machines{{"4 KiB", 4 * kKiB}, {"16 KiB", 16 * kKiB}, {"64 KiB", 64 * kKiB}};
  return machines;
}

Machines every_design() {
  static const std::vector<Machine> machines{
      {"tiered", 4 * kKiB, {"ARENA_DESIGN=tiered"}},
      {"per-thread", 4 * kKiB, {"ARENA_DESIGN=per-thread"}},
      {"arenas", 4 * kKiB, {"ARENA_DESIGN=arenas"}},
      {"arenas, uncached", 4 * kKiB, {"ARENA_DESIGN=arenas", "ARENA_THREAD_CACHE=off"}},
      {"one-lock", 4 * kKiB, {"ARENA_DESIGN=one-lock"}},
      {"tiered, 16 KiB", 16 * kKiB, {"ARENA_DESIGN=tiered"}},
      {"tiered, 64 KiB", 64 * kKiB, {"ARENA_DESIGN=tiered"}}};
  return machines;
}

Machines small_pages() { return every_page_size().first(1); }
Machines each_design_once() { return every_design().first(5); }
Machines with_bins() { return every_design().first(2); }
Machines tiered() { return every_design().first(1); }
Machines per_thread() { return every_design().subspan(1, 1); }
Machines arenas() { return every_design().subspan(2, 2); }

size_t span_bytes_in_use() { return account.used; }

}  // namespace arena

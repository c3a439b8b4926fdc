// Copying every site at each new peak would cost a growing heap the number of sites for each sample. Instead a site
// saves its live bytes just before their first change after a peak. One that has saved nothing has not changed since.
#include "profile/growth.hpp"

namespace arena::profile {
namespace {

// Relaxed, with no lock: a sample that is taken or freed at the very moment of the peak may count on either side of it.
constinit Atomic<uint64_t> live{0};
constinit Atomic<uint64_t> live_at_last_dump{0};

void save_share_of_peak(Site& site) {
  uint64_t saved_for = site.saved_for_peak.load(kRelaxed);
  const uint64_t current = ledger.peak.load(kRelaxed);
  const uint64_t share = site.live_bytes.load(kRelaxed);
  if (saved_for < current && site.saved_for_peak.compare_exchange_strong(saved_for, current, kRelaxed)) {
    site.saved_bytes.store(share, kRelaxed);
  }
}

}  // namespace

void add_live_bytes(Site& site, uint64_t bytes) {
  save_share_of_peak(site);
  site.live_bytes.fetch_add(bytes, kRelaxed);
  const uint64_t total = live.fetch_add(bytes, kRelaxed) + bytes;
  uint64_t highest = ledger.peak.load(kRelaxed);
  while (highest < total && !ledger.peak.compare_exchange_weak(highest, total, kRelaxed)) {
  }
}

void remove_live_bytes(Site& site, uint64_t bytes) {
  save_share_of_peak(site);
  site.live_bytes.fetch_sub(bytes, kRelaxed);
  live.fetch_sub(bytes, kRelaxed);
}

bool has_grown_by(uint64_t interval) {
  uint64_t before = live_at_last_dump.load(kRelaxed);
  const uint64_t now = live.load(kRelaxed);
  return now >= before + interval && live_at_last_dump.compare_exchange_strong(before, now, kRelaxed);
}

}  // namespace arena::profile

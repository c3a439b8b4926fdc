// Reads the heap profile out of a running process, again and again. It keeps the last whole reading, and the files of
// the process's code, so there is something to show when the process has gone.
#pragma once

#include <chrono>
#include <unordered_map>

#include "common/target.hpp"
#include "model.hpp"
#include "profile/sites.hpp"

namespace arena::outside {

class Recorder {
 public:
  using Clock = std::chrono::steady_clock;

  // These throw Failure.
  explicit Recorder(const Process& process) : target_(process) {}
  void read();

  // Unless the last reading was so long and so recent that they would take over a tenth of our time.
  void read_if_due();

  Target& target() { return target_; }
  [[nodiscard]] const Profile& latest() const { return profile_; }
  [[nodiscard]] Clock::time_point time_of_latest() const { return history_.empty() ? Clock::now() : last_reading_; }

  // With the growth over about the second half of the readings. By then what is merely in use has reached its level.
  [[nodiscard]] Profile with_growth() const;

 private:
  struct NewSite {
    const profile::Site* remote;
    std::vector<uintptr_t> return_addresses;
  };

  struct Earlier {
    Clock::time_point time;
    std::vector<uint64_t> live_bytes;
  };

  std::vector<NewSite> read_new_sites(Memory& memory, const profile::Site* newest) const;
  void add_stack(const NewSite& site, const std::vector<Mapping>& mappings);
  std::optional<size_t> module_at(uintptr_t address, const std::vector<Mapping>& mappings);
  void remember_live_bytes();

  Target target_;
  Profile profile_;
  std::vector<const profile::Site*> sites_;  // of the stacks, the oldest first
  std::unordered_map<uintptr_t, uint32_t> locations_;
  size_t frames_ = 0;
  std::vector<Earlier> history_;
  Clock::duration history_step_{};
  Clock::time_point last_reading_;
  Clock::time_point next_reading_;
};

}  // namespace arena::outside

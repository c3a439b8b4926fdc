#include "memory_watch.hpp"

#include <algorithm>

namespace launcher {
namespace {

constexpr double kThinning = 1.02;  // each point is this much later than the last, so long runs have few
constexpr double kRestFactor = 20;  // reading PSS walks every page table, and may take one part in this of the time

}  // namespace

bool MemoryWatch::sample_within(std::size_t cap) {
  tree_.refresh();
  const std::size_t resident = tree_.resident_bytes();
  if (resident == 0) return true;  // the command is exiting

  // A sum counts once it has lasted two samples: between vfork and exec a child shows all its parent's memory.
  peak_ = std::max(peak_, std::min(resident, last_));
  last_ = resident;
  const double time = now();
  byte_seconds_ += static_cast<double>(resident) * (time - sampled_);
  sampled_ = time;

  if (kind_ != Timeline::kNone && time >= next_point_) {
    add_point();
    next_point_ =
        kind_ == Timeline::kEven ? time + (now() - time) * kRestFactor : started_ + (time - started_) * kThinning;
  }
  return resident <= cap || (tree_.size() > 1 && tree_.proportional_bytes() <= cap);
}

void MemoryWatch::add_point() {
  tree_.refresh();
  const double elapsed = now() - started_;
  const std::size_t resident = tree_.resident_bytes();
  const std::size_t proportional = tree_.proportional_bytes();  // 0 while the command exits
  if (proportional > 0) timeline_.emplace_back(elapsed, resident, proportional);
}

std::size_t MemoryWatch::mean_bytes() const {
  return last_ == 0 ? 0 : static_cast<std::size_t>(byte_seconds_ / (sampled_ - started_));
}

}  // namespace launcher

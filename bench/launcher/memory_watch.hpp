// The memory of a command's processes, from samples.
#pragma once

#include <chrono>
#include <cstddef>
#include <tuple>
#include <vector>

#include "process_tree.hpp"

namespace launcher {

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// How often PSS is read: never, less often as the run goes on, or as often as costs little.
enum class Timeline { kNone, kThinning, kEven };

class MemoryWatch {
 public:
  using Point = std::tuple<double, std::size_t, std::size_t>;  // seconds since the start, RSS, PSS

  MemoryWatch(ProcessTree& tree, Timeline kind) : tree_(tree), kind_(kind) {}

  void begin(double started) { started_ = sampled_ = started; }

  // Takes a sample, and returns whether the command is within `cap`.
  bool sample_within(std::size_t cap);

  // Adds this moment to the timeline.
  void add_point();

  // Of the sum of the processes' RSS. Each is 0 if the command ended before the first sample.
  [[nodiscard]] std::size_t peak_bytes() const { return peak_; }
  [[nodiscard]] std::size_t mean_bytes() const;
  [[nodiscard]] std::size_t last_bytes() const { return last_; }

  [[nodiscard]] const std::vector<Point>& timeline() const { return timeline_; }

 private:
  ProcessTree& tree_;
  const Timeline kind_;
  double started_ = 0;
  double sampled_ = 0;
  double next_point_ = 0;
  double byte_seconds_ = 0;
  std::size_t last_ = 0;
  std::size_t peak_ = 0;
  std::vector<Point> timeline_;
};

}  // namespace launcher

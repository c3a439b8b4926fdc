#include "common/report.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <span>

namespace workload {
namespace {

struct Figure {
  const char* name;
  double value;
};

struct LivePoint {
  double seconds;  // on CLOCK_MONOTONIC, as the launcher's samples of resident memory are
  std::size_t bytes;
};

// Entries past the capacity are dropped. They are read only after the writers have been joined.
template <class Entry, std::size_t kCapacity>
class Log {
 public:
  void add(Entry entry) {
    const std::size_t index = count_.fetch_add(1, std::memory_order_relaxed);
    if (index < kCapacity) entries_[index] = entry;
  }
  [[nodiscard]] std::span<const Entry> entries() const { return {entries_.data(), std::min(count_.load(), kCapacity)}; }

 private:
  std::array<Entry, kCapacity> entries_{};
  std::atomic<std::size_t> count_{0};
};

Log<Figure, 16> figures;
Log<LivePoint, 4096> live_points;

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

void report(const char* name, double value) { figures.add({name, value}); }

void report_calls(std::size_t calls, Clock::time_point start) {
  report("work_seconds", seconds(Clock::now() - start));
  report("calls", calls);
}

void report_live_bytes(std::size_t bytes) { live_points.add({seconds(Clock::now().time_since_epoch()), bytes}); }

void print_report() {
  nlohmann::json json = {{"figures", nlohmann::json::object()}, {"live", nlohmann::json::array()}};
  for (const Figure& figure : figures.entries()) json["figures"][figure.name] = figure.value;
  for (const LivePoint& point : live_points.entries()) json["live"].push_back({point.seconds, point.bytes});
  std::puts(json.dump().c_str());
}

}  // namespace workload

// Prometheus's text format. node_exporter refuses a file with timestamps, so a single reading has none. In a series
// they tell the samples apart, and only the first reading describes the metrics, which the format allows once.
#include "common/text.hpp"
#include "formats.hpp"
#include "stats/reports.hpp"

namespace arena::outside {
namespace {

class Metrics {
 public:
  Metrics(Output& out, const Survey& survey)
      : out_(out),
        survey_(survey),
        labels_("pid=\"" + std::to_string(survey.root.id()) + "\",name=" + for_label(survey.root.name())) {}

  // Starts a metric, whose samples follow.
  Metrics& metric(std::string_view name, const char* help) {
    name_ = std::string("arena_").append(name);
    if (survey_.rates) return *this;
    out_ << "# HELP " << name_ << " " << help << "\n# TYPE " << name_
         << (name.ends_with("_total") ? " counter\n" : " gauge\n");
    return *this;
  }

  void sample(uint64_t value, const std::string& more_labels = "") {
    out_ << name_ << "{" << labels_ << more_labels << "} " << value;
    if (survey_.timestamp) out_ << " " << *survey_.timestamp;
    out_ << "\n";
  }

 private:
  Output& out_;
  const Survey& survey_;
  std::string labels_;
  std::string name_;
};

std::string label(const char* name, std::string_view value) { return std::string(",") + name + "=" + for_label(value); }

void write_heap_metrics(Metrics& to, const stats::Census& census) {
  const arena_stats& totals = census.totals;
  to.metric("resident_bytes", "All that the heap has in memory.").sample(totals.resident_bytes);
  to.metric("live_bytes", "The usable sizes of the blocks that the program holds.").sample(totals.live_bytes);
  to.metric("live_blocks", "The blocks that the program holds.").sample(totals.live_blocks);
  to.metric("untouched_bytes", "Live, and not resident.").sample(totals.untouched_bytes);
  to.metric("rounding_bytes", "Resident, between the last block of a span and its end.").sample(totals.rounding_bytes);
  to.metric("thread_free_bytes", "Resident and free in threads' heaps.").sample(totals.thread_free_bytes);
  to.metric("global_free_bytes", "Resident and free in what all threads share.").sample(totals.global_free_bytes);
  to.metric("bookkeeping_bytes", "The allocator's own records.").sample(totals.bookkeeping_bytes);
  to.metric("mapped_bytes", "Address space for blocks.").sample(totals.mapped_bytes);
  to.metric("peak_live_bytes", "The most that was live.").sample(totals.peak_live_bytes);
  to.metric("peak_resident_bytes", "The most that the heap had in memory.").sample(totals.peak_resident_bytes);
  to.metric("large_bytes", "Live, in blocks too large for a size class.").sample(census.large_bytes);
  to.metric("thread_heaps", "Heaps that were made for threads.").sample(totals.thread_heaps);
  to.metric("returned_bytes_total", "Given back to the kernel.").sample(totals.returned_bytes);
  to.metric("remote_frees_total", "Blocks freed for another thread's heap.").sample(totals.remote_frees);
  to.metric("contended_locks_total", "Times that a thread found a lock taken.").sample(totals.contended_locks);

  to.metric("system_calls_total", "The allocator's own system calls.");
  to.sample(totals.futex_waits + totals.futex_wakes, label("call", "futex"));
  for (const stats::Field& field : stats::kFields) {
    const std::string_view name = field.name.data();
    if (name.ends_with("_calls")) to.sample(totals.*field.member, label("call", name.substr(0, name.find('_'))));
  }
}

void write_class_metrics(Metrics& to, const stats::Census& census) {
  const auto for_each_row = [&](auto value_of) {
    stats::for_each_size([&](SizeClass size_class) {
      const stats::ClassCensus& row = census.classes[index_of(size_class)];
      const uint64_t block_bytes = shape_of(size_class).block_bytes;
      if (row.slabs != 0) to.sample(value_of(row, block_bytes), label("block_bytes", std::to_string(block_bytes)));
    });
  };
  to.metric("size_class_live_bytes", "Live, in blocks of one size.");
  for_each_row([](const stats::ClassCensus& row, uint64_t block_bytes) { return row.live_blocks * block_bytes; });
  to.metric("size_class_resident_bytes", "Resident, in the slabs for blocks of one size.");
  for_each_row([](const stats::ClassCensus& row, uint64_t) { return row.resident_bytes; });
}

}  // namespace

void write_prometheus(Output& out, const Survey& survey) {
  const Reading& first = survey.readings[0];
  const Figures& sum = survey.sum;
  Metrics to(out, survey);
  to.metric("info", "The library's version and design.")
      .sample(1, label("version", first.library_version) + label("design", first.design()));
  write_heap_metrics(to, sum.census);
  to.metric("scattered_bytes", "Free, on pages that hold a live block too.").sample(sum.scattered_bytes());
  to.metric("waiting_bytes", "Free, and waiting to go back to the kernel.").sample(sum.waiting_bytes);
  to.metric("outside_bytes", "Resident outside the heap.").sample(sum.outside_bytes());
  to.metric("process_resident_bytes", "Resident, heap and all.").sample(sum.process.resident());
  to.metric("process_swapped_bytes", "In swap.").sample(sum.process.swapped);
  to.metric("threads", "Threads, with arena's helper.").sample(sum.threads);
  to.metric("processes", "The processes in these figures.").sample(survey.readings.size());
  to.metric("unread_processes", "Descendants that could not be read.").sample(survey.omissions.size());
  write_class_metrics(to, sum.census);
}

}  // namespace arena::outside

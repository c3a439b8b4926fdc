#include "stats/reports.hpp"

#include <utility>

#include "os/process.hpp"
#include "settings/settings.hpp"

namespace arena::stats {
namespace {

// The summary shows the size classes that hold the most, and sums up the others.
constexpr size_t kClassesShown = 8;

constexpr size_t kColumn = 12;

std::string_view design_name() { return kDesignNames[static_cast<size_t>(settings.design)]; }

void write_class_row(Output& out, std::string_view name, uint64_t blocks, uint64_t live_bytes) {
  out.right_aligned(name, kColumn).right_aligned(Decimal(blocks).text(), kColumn);
  write_size(out, live_bytes);
}

// How many size classes hold more.
size_t rank_of(const Census& census, SizeClass size_class) {
  const auto bytes_of = [&](SizeClass of) {
    const ClassCensus& row = census.classes[index_of(of)];
    return std::pair(std::max(row.resident_bytes, row.live_blocks * shape_of(of).block_bytes), of);
  };
  size_t rank = 0;
  for_each_size([&](SizeClass other) { rank += bytes_of(other) > bytes_of(size_class) ? 1U : 0U; });
  return rank;
}

void write_classes(Output& out, const Census& census) {
  out << "  size class live blocks        live    resident\n";
  ClassCensus others{};
  uint64_t others_live_bytes = 0;
  for_each_size([&](SizeClass size_class) {
    const ClassCensus& row = census.classes[index_of(size_class)];
    const uint64_t block_bytes = shape_of(size_class).block_bytes;
    if (row.slabs != 0 && rank_of(census, size_class) < kClassesShown) {
      write_class_row(out, Decimal(block_bytes).text(), row.live_blocks, row.live_blocks * block_bytes);
      write_size(out, row.resident_bytes);
      out << "\n";
    } else {
      others.slabs += row.slabs;
      others.live_blocks += row.live_blocks;
      others.resident_bytes += row.resident_bytes;
      others_live_bytes += row.live_blocks * block_bytes;
    }
  });
  if (others.slabs != 0) {
    write_class_row(out, "others", others.live_blocks, others_live_bytes);
    write_size(out, others.resident_bytes);
    out << "\n";
  }
  if (census.large_blocks != 0) {
    write_class_row(out, "large", census.large_blocks, census.large_bytes);
    out << "\n";
  }
}

}  // namespace

void write_size(Output& out, uint64_t bytes) {
  const size_t power = std::clamp<size_t>(highest_bit(bytes | 1) / 10, 1, 4);
  const uint64_t tenths = (bytes * 10 + bit(10 * power - 1)) >> (10 * power);
  out.right_aligned(Decimal(tenths / 10).text(), kColumn - 6) << "." << tenths % 10 << " ";
  out << std::string_view(&" KMGT"[power], 1) << "iB";
}

Output& write_row(Output& out, uint64_t bytes, const char* what) {
  write_size(out, bytes);
  return out << "  " << what;
}

[[gnu::noinline]] void write_field(Output& out, const char* name, uint64_t value) {
  out << ",\"" << name << "\":" << value;
}

void write_summary(Output& out, const Census& census) {
  out << "arena: statistics of process " << os::process_id() << ", design " << design_name() << "\n";
  write_figures(out, census);
}

void write_figures(Output& out, const Census& census) {
  const arena_stats& totals = census.totals;
  write_row(out, totals.live_bytes, "live, in ") << totals.live_blocks << " blocks\n";
  write_row(out, totals.most_padding_bytes, "  of it, at most, is padding up to a size class or a page\n");
  write_row(out, totals.untouched_bytes, "  of it is untouched, and not resident\n");
  write_row(out, totals.rounding_bytes, "lost to rounding at the ends of spans\n");
  write_row(out, totals.thread_free_bytes, "free in threads' heaps\n");
  write_row(out, totals.global_free_bytes, "free in the global heap\n");
  write_row(out, totals.bookkeeping_bytes, "bookkeeping\n");
  write_row(out, totals.resident_bytes, "resident in all\n");
  write_row(out, totals.peak_live_bytes, "live at the peak\n");
  write_row(out, totals.peak_resident_bytes, "resident at the peak\n");
  write_row(out, totals.returned_bytes, "returned to the kernel so far\n");
  write_classes(out, census);
  out << "  thread heaps " << totals.thread_heaps << ", frees from other threads " << totals.remote_frees
      << ", contended locks " << totals.contended_locks << "\n  system calls: futex "
      << totals.futex_waits + totals.futex_wakes << ", mmap " << totals.mmap_calls << ", munmap " << totals.munmap_calls
      << ", mremap " << totals.mremap_calls << ", madvise " << totals.madvise_calls << ", mincore "
      << totals.mincore_calls << ", membarrier " << totals.membarrier_calls << "\n";
}

void write_json(Output& out, const Census& census) {
  out << "{\"version\":" << kJsonVersion << ",\"design\":\"" << design_name() << "\"";
  write_field(out, "pid", os::process_id());
  write_json_fields(out, census);
  out << "}\n";
}

void write_json_fields(Output& out, const Census& census) {
  for (const Field& field : kFields) write_field(out, field.name.data(), census.totals.*field.member);
  write_field(out, "large_blocks", census.large_blocks);
  write_field(out, "large_bytes", census.large_bytes);
  out << ",\"size_classes\":[";
  const char* separator = "";
  for_each_size([&](SizeClass size_class) {
    const ClassCensus& row = census.classes[index_of(size_class)];
    if (row.slabs == 0) return;
    out << std::exchange(separator, ",") << "{\"block_bytes\":" << shape_of(size_class).block_bytes;
    write_field(out, "slabs", row.slabs);
    write_field(out, "live_blocks", row.live_blocks);
    write_field(out, "resident_bytes", row.resident_bytes);
    out << "}";
  });
  out << "]";
}

}  // namespace arena::stats

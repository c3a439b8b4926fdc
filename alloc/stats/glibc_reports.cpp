#include "spans/spans.hpp"
#include "stats/counters.hpp"
#include "stats/reports.hpp"

namespace arena::stats {
namespace {

// glibc reports peaks. Keeping them would cost the slow paths, so these are the highest values that were ever reported.
class Peak {
 public:
  uint64_t with(uint64_t value) {
    uint64_t highest = highest_.load(kRelaxed);  // relaxed: it orders nothing
    while (highest < value && !highest_.compare_exchange_weak(highest, value, kRelaxed)) {
    }
    return std::max(highest, value);
  }

 private:
  Atomic<uint64_t> highest_{0};
};

constinit Peak peak_mappings;
constinit Peak peak_mapping_bytes;
constinit Peak peak_arena_bytes;

void write_line(Output& out, const char* label, uint64_t value) {
  constexpr size_t kWidth = 10;
  (out << label << " = ").right_aligned(Decimal(value).text(), kWidth) << "\n";
}

void write_total(Output& out, const char* type, uint64_t count, uint64_t bytes) {
  out << "<total type=\"" << type << "\" count=\"" << count << "\" size=\"" << bytes << "\"/>\n";
}

void write_system(Output& out, uint64_t bytes) {
  out << "<system type=\"current\" size=\"" << bytes << "\"/>\n<system type=\"max\" size=\""
      << peak_arena_bytes.with(bytes) << "\"/>\n<aspace type=\"total\" size=\"" << bytes
      << "\"/>\n<aspace type=\"mprotect\" size=\"" << bytes << "\"/>\n";
}

}  // namespace

// As in glibc, `arena` is address space and the sum of `uordblks` and `fordblks`, and what other threads have in their
// caches counts as in use.
MallInfo<size_t> mall_info() {
  MallInfo<size_t> info{};
  info.uordblks = subtract_or_zero(count_live_bytes(), account.mapping_live);
  info.hblks = account.mappings;
  info.hblkhd = account.mapping_bytes;
  info.arena = std::max(subtract_or_zero(account.mapped, info.hblkhd), info.uordblks);
  info.fordblks = info.arena - info.uordblks;
  info.ordblks = count_free_spans();
  info.keepcost = std::min<size_t>(account.waiting, info.fordblks);
  return info;
}

void write_malloc_stats(Output& out, const Census& /*census*/) {
  const MallInfo<size_t> info = mall_info();
  out << "Arena 0:\n";
  write_line(out, "system bytes    ", info.arena);
  write_line(out, "in use bytes    ", info.uordblks);
  out << "Total (incl. mmap):\n";
  write_line(out, "system bytes    ", info.arena + info.hblkhd);
  write_line(out, "in use bytes    ", info.uordblks + info.hblkhd);
  write_line(out, "max mmap regions", peak_mappings.with(info.hblks));
  write_line(out, "max mmap bytes  ", peak_mapping_bytes.with(info.hblkhd));
}

void write_malloc_info(Output& out, const Census& census) {
  MallInfo<size_t> info = mall_info();
  for (const ClassCensus& row : census.classes) info.ordblks += row.free_blocks;
  out << "<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n";
  for_each_size([&](SizeClass size_class) {
    const uint64_t count = census.classes[index_of(size_class)].free_blocks;
    const uint64_t bytes = shape_of(size_class).block_bytes;
    if (count == 0) return;
    out << "  <size from=\"" << bytes << "\" to=\"" << bytes << "\" total=\"" << count * bytes << "\" count=\"" << count
        << "\"/>\n";
  });
  out << "</sizes>\n";
  write_total(out, "fast", 0, 0);
  write_total(out, "rest", info.ordblks, info.fordblks);
  write_system(out, info.arena);
  out << "</heap>\n";
  write_total(out, "fast", 0, 0);
  write_total(out, "rest", info.ordblks, info.fordblks);
  write_total(out, "mmap", info.hblks, info.hblkhd);
  write_system(out, info.arena);
  out << "</malloc>\n";
}

}  // namespace arena::stats

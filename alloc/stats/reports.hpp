// A census as text. docs/inspect.md describes each format.
#pragma once

#include "base/output.hpp"
#include "stats/census.hpp"

namespace arena::stats {

// Fields may be added within a version. It changes when one goes or gets another meaning.
inline constexpr uint64_t kJsonVersion = 1;

// A field of struct arena_stats. It holds its name, since a pointer would have to be relocated at each start.
struct Field {
  std::array<char, 24> name;
  uint64_t arena_stats::*member;
};

#define ARENA_FIELD(name) (Field{{#name}, &arena_stats::name})
inline constexpr std::array kFields{
    ARENA_FIELD(resident_bytes),      ARENA_FIELD(live_bytes),         ARENA_FIELD(untouched_bytes),
    ARENA_FIELD(rounding_bytes),      ARENA_FIELD(thread_free_bytes),  ARENA_FIELD(global_free_bytes),
    ARENA_FIELD(bookkeeping_bytes),   ARENA_FIELD(returned_bytes),     ARENA_FIELD(mapped_bytes),
    ARENA_FIELD(live_blocks),         ARENA_FIELD(most_padding_bytes), ARENA_FIELD(unexamined_bytes),
    ARENA_FIELD(thread_heaps),        ARENA_FIELD(remote_frees),       ARENA_FIELD(contended_locks),
    ARENA_FIELD(futex_waits),         ARENA_FIELD(futex_wakes),        ARENA_FIELD(mmap_calls),
    ARENA_FIELD(munmap_calls),        ARENA_FIELD(mremap_calls),       ARENA_FIELD(madvise_calls),
    ARENA_FIELD(mincore_calls),       ARENA_FIELD(membarrier_calls),   ARENA_FIELD(peak_live_bytes),
    ARENA_FIELD(peak_resident_bytes),
};
#undef ARENA_FIELD
static_assert(kFields.size() * sizeof(uint64_t) == sizeof(arena_stats));

// Ours (reports.cpp).
void write_summary(Output& out, const Census& census);
void write_json(Output& out, const Census& census);

// Their parts, which arena-stat prints too.
void write_figures(Output& out, const Census& census);            // the summary without its first line
void write_json_fields(Output& out, const Census& census);        // each after a comma
void write_field(Output& out, const char* name, uint64_t value);  // likewise
void write_size(Output& out, uint64_t bytes);                     // such as "    12.3 MiB"
Output& write_row(Output& out, uint64_t bytes, const char* what);

// glibc's (glibc_reports.cpp). They show one arena, and large blocks with mappings of their own as its mmapped chunks.

// The layout of struct mallinfo2, which musl and older versions of glibc do not declare. With int, of struct mallinfo.
template <typename Number>
struct MallInfo {
  Number arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

static_assert(sizeof(MallInfo<size_t>) == 80 && sizeof(MallInfo<int>) == 40);

// From counters, with no census.
MallInfo<size_t> mall_info();

void write_malloc_stats(Output& out, const Census& census);
void write_malloc_info(Output& out, const Census& census);

}  // namespace arena::stats

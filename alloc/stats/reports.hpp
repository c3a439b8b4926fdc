// A census as text. docs/inspect.md describes each format.
#pragma once

#include "base/output.hpp"
#include "stats/census.hpp"

namespace arena::stats {

// Ours (reports.cpp).
void write_summary(Output& out, const Census& census);
void write_json(Output& out, const Census& census);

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

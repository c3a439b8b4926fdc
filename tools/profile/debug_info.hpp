// Lines and inlined calls, from one file's DWARF. libdw's own searches by address need a table that clang leaves out,
// and miss the functions that rustc and clang put inside namespaces.
#pragma once

#include <elfutils/libdw.h>

#include <map>

#include "model.hpp"

namespace arena::outside {

// Of ranges with one start, it keeps the last. The linker moves code that it has dropped to address 0.
template <typename T>
class RangeTable {
 public:
  void add(Range range, T value) {
    if (range.start != 0 && !range.empty()) entries_.insert_or_assign(range.start, std::pair(range, value));
  }

  T* find(uintptr_t address) {
    auto entry = entries_.upper_bound(address);
    return entry != entries_.begin() && (--entry)->second.first.contains(address) ? &entry->second.second : nullptr;
  }

 private:
  std::map<uintptr_t, std::pair<Range, T>> entries_;
};

class DebugInfo {
 public:
  // `dwarf` may be null.
  explicit DebugInfo(Dwarf* dwarf);

  // The innermost first, or none. A symbol may be empty.
  std::vector<Frame> frames_at(Dwarf_Addr address);

 private:
  RangeTable<Dwarf_Die> units_;
  std::map<Dwarf_Off, RangeTable<Dwarf_Die>> functions_;  // of the units that were asked about
};

}  // namespace arena::outside

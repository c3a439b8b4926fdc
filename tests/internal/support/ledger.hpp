// The model of any allocator: live blocks do not overlap, and keep what was written to them.
#pragma once

#include <map>

#include "base/range.hpp"

namespace arena {

class Ledger {
 public:
  // Writes a pattern: all over a small block, and here and there in a large one.
  void add(Range block);

  // These check the pattern first.
  Range remove(uintptr_t start);
  void verify_all() const;

  // The block was at `start` and is now `block`, with as much of its contents as fits.
  void move(uintptr_t start, Range block);

  [[nodiscard]] size_t size() const { return blocks_.size(); }
  [[nodiscard]] bool empty() const { return blocks_.empty(); }

  // Any number picks one. The ledger is not empty.
  [[nodiscard]] Range pick(size_t number) const;

 private:
  struct Entry {
    size_t bytes;
    uint64_t tag;
  };

  std::map<uintptr_t, Entry> blocks_;
  uint64_t last_tag_ = 0;
};

// Looks where Ledger::add() writes.
bool looks_zero(Range block);

}  // namespace arena

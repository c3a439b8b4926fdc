// The fake kernel's list of mappings. Like Linux, it places them from the top down and joins neighbours that are alike.
#pragma once

#include <map>

#include "base/range.hpp"

namespace arena::fake {

enum class Area : uint8_t { kUnmapped, kUnadvised, kHuge, kSmall, kOutside };

class AddressSpace {
 public:
  void assign(Range range, Area area) {
    const Area following = at(range.end());
    starts_.erase(starts_.lower_bound(range.start), starts_.upper_bound(range.end()));
    if (at(range.start) != area) starts_[range.start] = area;
    if (following != area) starts_[range.end()] = following;
  }

  [[nodiscard]] Area at(uintptr_t address) const { return std::prev(starts_.upper_bound(address))->second; }

  // The bytes of `range` that lie in areas of this kind.
  [[nodiscard]] size_t count(Area area, Range range = {0, SIZE_MAX}) const {
    size_t bytes = 0;
    for (auto from = std::prev(starts_.upper_bound(range.start)), to = std::next(from);
         to != starts_.end() && from->first < range.end(); from = to++) {
      if (from->second == area) bytes += Range::between(from->first, to->first).overlap(range).bytes;
    }
    return bytes;
  }

  [[nodiscard]] size_t mapped_in(Range range = {0, SIZE_MAX}) const {
    return count(Area::kUnadvised, range) + count(Area::kHuge, range) + count(Area::kSmall, range);
  }

  // The highest place for a new mapping, or 0.
  [[nodiscard]] uintptr_t find_room(size_t bytes) const {
    for (auto to = starts_.rbegin(), from = std::next(to); from != starts_.rend(); to = from++) {
      if (from->second == Area::kUnmapped && to->first - from->first >= bytes) return to->first - bytes;
    }
    return 0;
  }

 private:
  std::map<uintptr_t, Area> starts_{{0, Area::kOutside}};
};

}  // namespace arena::fake

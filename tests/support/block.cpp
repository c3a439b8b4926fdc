#include "support/block.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

namespace support {
namespace {

uint64_t word_at(size_t offset, uint64_t tag) { return (tag + 1) * 0x9E3779B97F4A7C15 + offset * 0x0101010101010101; }

}  // namespace

void fill(void* block, size_t size, uint64_t tag) {
  auto* bytes = static_cast<char*>(block);
  size_t offset = 0;
  for (; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
    const uint64_t word = word_at(offset, tag);
    __builtin_memcpy(bytes + offset, &word, sizeof word);
  }
  const uint64_t last = word_at(offset, tag);
  std::memcpy(bytes + offset, &last, size - offset);
}

bool holds(const void* block, size_t size, uint64_t tag) {
  const auto* bytes = static_cast<const char*>(block);
  size_t offset = 0;
  for (; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    __builtin_memcpy(&word, bytes + offset, sizeof word);
    if (word != word_at(offset, tag)) return false;
  }
  const uint64_t last = word_at(offset, tag);
  return std::memcmp(bytes + offset, &last, size - offset) == 0;
}

bool is_zero(const void* block, size_t size) {
  const auto* bytes = static_cast<const char*>(block);
  return size == 0 || (bytes[0] == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0);
}

bool is_aligned(const void* block, size_t alignment) {
  return block != nullptr && reinterpret_cast<uintptr_t>(block) % alignment == 0;
}

std::vector<size_t> sizes_up_to(size_t limit) {
  std::vector<size_t> sizes;
  for (size_t size = 1; size < kKiB; ++size) sizes.push_back(size);
  for (size_t size = kKiB; size <= limit; size += std::bit_floor(size) / 4) {
    sizes.insert(sizes.end(), {size - 1, size, size + 1});
  }
  std::erase_if(sizes, [limit](size_t size) { return size > limit; });
  return sizes;
}

bool heap_works() {
  constexpr std::array<size_t, 10> kSizes{1, 16, 16, 24, 100, 520, 3000, 9000, 70'000, 300'000};
  const auto checked_part = [](size_t size) { return std::min(size, kKiB); };
  std::array<void*, kSizes.size()> blocks{};
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i] = std::malloc(kSizes[i]);
    if (blocks[i] == nullptr) return false;
    fill(blocks[i], checked_part(kSizes[i]), i);
  }
  bool intact = true;
  for (size_t i = 0; i < blocks.size(); ++i) {
    intact &= holds(blocks[i], checked_part(kSizes[i]), i);
    std::free(blocks[i]);
  }
  return intact;
}

}  // namespace support

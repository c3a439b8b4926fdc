#include "common/memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace arena::outside {

Memory::Memory(const Process& process)
    : thread_(process.thread()), page_map_(open(process.path_of("pagemap").c_str(), O_RDONLY | O_CLOEXEC)) {}

Memory::~Memory() {
  if (knows_pages()) close(page_map_);
}

void Memory::fail_to_find(const char* what) {
  throw Failure{Cause::kDamaged, std::string("the address of ") + what + " is wrong"};
}

// Reading that clock is a system call.
void Memory::watch_the_time() {
  constexpr size_t kCallsPerLook = 256;
  if (++calls_ % kCallsPerLook == 0 && std::clock() > end_) throw Failure{Cause::kTooLarge};
}

bool Memory::try_read(uintptr_t address, std::span<std::byte> into) {
  return try_read(std::array{iovec{pointer_to(address), into.size()}}, std::array{iovec{into.data(), into.size()}});
}

bool Memory::try_read(std::span<const iovec> theirs, std::span<const iovec> ours) {
  watch_the_time();
  size_t bytes = 0;
  for (const iovec& part : ours) bytes += part.iov_len;
  const ssize_t count = process_vm_readv(thread_, ours.data(), ours.size(), theirs.data(), theirs.size(), 0);
  if (count < 0 && errno != EFAULT) fail_with_errno("process_vm_readv");
  return count == static_cast<ssize_t>(bytes);
}

bool Memory::try_read_touched(uintptr_t address, std::span<std::byte> into) {
  if (!knows_pages()) return try_read(address, into);
  while (!into.empty()) {
    const bool is_there = is_touched(address);
    size_t bytes = page_bytes_ - address % page_bytes_;
    while (bytes < into.size() && is_touched(address + bytes) == is_there) bytes += page_bytes_;
    const std::span stretch = into.first(std::min(bytes, into.size()));
    if (!is_there) {
      std::ranges::fill(stretch, std::byte{});
    } else if (!try_read(address, stretch)) {
      return false;
    }
    address += stretch.size();
    into = into.subspan(stretch.size());
  }
  return true;
}

// The page map has a word for each page. It ends where the process's addresses do.
const Memory::Group& Memory::group_of(size_t page) {
  constexpr size_t kPresentBit = 63;
  constexpr size_t kSwappedBit = 62;
  const auto [entry, is_new] = groups_.try_emplace(page / kPagesPerGroup);
  Group& group = entry->second;
  if (!is_new) return group;

  watch_the_time();
  std::array<uint64_t, kPagesPerGroup> words{};
  if (pread(page_map_, words.data(), sizeof words, static_cast<off_t>(entry->first * sizeof words)) < 0) {
    fail_with_errno("pagemap");
  }
  for (size_t index = 0; index < kPagesPerGroup; ++index) {
    group.resident[index / kWordBits] |= (words[index] >> kPresentBit) << (index % kWordBits);
    group.touched[index / kWordBits] |= uint64_t{(words[index] >> kSwappedBit) != 0} << (index % kWordBits);
  }
  return group;
}

bool Memory::is_touched(uintptr_t address) {
  const size_t page = address / page_bytes_;
  return (group_of(page).touched[page % kPagesPerGroup / kWordBits] & bit(page % kWordBits)) != 0;
}

size_t Memory::bytes_in(Range pages) {
  if (groups_.size() * kPagesPerGroup * page_bytes_ + pages.bytes > kMostTiB * kKiB * kGiB)
    throw Failure{Cause::kTooLarge};
  size_t count = 0;
  for (size_t page = pages.start / page_bytes_, end = pages.end() / page_bytes_; page < end;) {
    const size_t last = std::min(end - 1, page | (kWordBits - 1));
    const uint64_t word = group_of(page).resident[page % kPagesPerGroup / kWordBits];
    count += count_bits(word & bits_between(page % kWordBits, last % kWordBits));
    page = last + 1;
  }
  return count * page_bytes_;
}

}  // namespace arena::outside

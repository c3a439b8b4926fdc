// Another process's memory, for the time of one reading. Any address may be given. Nothing is written, and no page is
// read that the process has never touched, since the kernel would map one for it.
#pragma once

#include <sys/uio.h>

#include <ctime>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "common/process.hpp"
#include "os/memory.hpp"
#include "spans/span.hpp"

namespace arena::outside {

// The bytes of a T of that process, whose pointers mean nothing here and whose fields may hold anything.
template <typename T>
class Copy {
 public:
  T& operator*() { return *std::launder(reinterpret_cast<T*>(bytes_.data())); }
  T* operator->() { return &**this; }

 private:
  friend class Memory;
  alignas(T) std::array<std::byte, sizeof(T)> bytes_;
};

class Memory {
 public:
  // Of the processor's time. Whatever a process's records say, they cannot keep us for longer.
  static constexpr int kMostSeconds = 10;

  // Of the pages that are asked about. Our notes on them take up to 1/20,000 of that.
  static constexpr size_t kMostTiB = 4;

  explicit Memory(const Process& process);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  // False if some of it is not mapped. These two alone read a page whether or not it was touched.
  bool try_read(uintptr_t address, std::span<std::byte> into);
  bool try_read(std::span<const iovec> theirs, std::span<const iovec> ours);

  // Pages that were untouched when we first looked at them give zeros.
  bool try_read_touched(uintptr_t address, std::span<std::byte> into);

  // For a record that was written from end to end, and for one that may not be. `what` names it in a Failure.
  template <typename T>
  Copy<T> copy(const T* remote, const char* what) {
    Copy<T> copy;
    if (!is_aligned(remote) || !try_read(address_of(remote), copy.bytes_)) fail_to_find(what);
    return copy;
  }

  template <typename T>
  Copy<T> copy_sparse(const T* remote, const char* what) {
    Copy<T> copy;
    if (!is_aligned(remote) || !try_read_touched(address_of(remote), copy.bytes_)) fail_to_find(what);
    return copy;
  }

  // Calls `visit(copy, remote)` for each record of a list that is linked by `older`.
  template <typename T, typename Visit>
  void for_each_listed(const T* remote, const char* what, Visit visit) {
    for (std::unordered_set<const T*> seen; remote != nullptr;) {
      if (!seen.insert(remote).second)
        throw Failure{Cause::kDamaged, std::string("the list of ") + what + " is a circle"};
      Copy<T> record = sizeof(T) > kPageUnit ? copy_sparse(remote, what) : copy(remote, what);
      visit(*record, remote);
      remote = *copy(&remote->older, what);  // a sparse copy would take an unmapped record for the last
    }
  }

  // The page map belongs to the process's user, so the right to trace may not be enough to open it.
  [[nodiscard]] bool knows_pages() const { return page_map_ >= 0; }

  // The resident bytes of whole pages. It needs knows_pages().
  size_t bytes_in(Range pages);

 private:
  // So many pages are asked about at once. Fewer take more system calls, and more hold the process's mmap up for
  // longer.
  static constexpr size_t kPagesPerGroup = 512;

  struct Group {
    std::array<uint64_t, kPagesPerGroup / kWordBits> resident{};
    std::array<uint64_t, kPagesPerGroup / kWordBits> touched{};  // resident, or in swap
  };

  template <typename T>
  static bool is_aligned(const T* remote) {
    return remote != nullptr && address_of(remote) % alignof(T) == 0 && address_of(remote) < bit(os::kAddressBits);
  }

  [[noreturn]] static void fail_to_find(const char* what);
  const Group& group_of(size_t page);
  bool is_touched(uintptr_t address);
  void watch_the_time();

  pid_t thread_;
  int page_map_;
  size_t page_bytes_ = os::page_size();
  std::unordered_map<size_t, Group> groups_;
  size_t calls_ = 0;
  std::clock_t end_ = std::clock() + kMostSeconds * CLOCKS_PER_SEC;
};

}  // namespace arena::outside

// The types of settings that may change while other threads read them. Both are plain bytes, without pointers, so a
// copy means the same in another process.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string_view>

namespace arena {

// Reads and writes as a T. Relaxed: each setting is right by itself, and nothing else is published with it.
template <typename T>
class Steerable {
 public:
  // NOLINTBEGIN(google-explicit-constructor): it stands in for a T.
  constexpr Steerable(T value) : value_(value) {}
  operator T() const {
    T value;
    __atomic_load(&value_, &value, __ATOMIC_RELAXED);
    return value;
  }
  // NOLINTEND(google-explicit-constructor)

  Steerable& operator=(T value) {
    __atomic_store(&value_, &value, __ATOMIC_RELAXED);
    return *this;
  }

  // False, and no change, unless it was zero.
  bool set_once(T value) {
    T unset{};
    return __atomic_compare_exchange_n(&value_, &unset, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  }

 private:
  T value_;
};

// Empty until it is set, and constant from then on, so that a signal handler can read it.
class FileName {
 public:
  static constexpr size_t kLongest = PATH_MAX - 1;

  // The acquire pairs with the release in set_once().
  [[nodiscard]] std::string_view text() const {
    return {text_.data(), std::min<size_t>(__atomic_load_n(&length_, __ATOMIC_ACQUIRE), kLongest)};
  }
  [[nodiscard]] bool empty() const { return text().empty(); }

  // False, and no change, if it has been set. `name` has from 1 to kLongest bytes.
  bool set_once(std::string_view name) {
    if (!is_claimed_.set_once(1)) return false;
    std::ranges::copy(name, text_.begin());
    __atomic_store_n(&length_, static_cast<uint32_t>(name.size()), __ATOMIC_RELEASE);
    return true;
  }

 private:
  Steerable<uint32_t> is_claimed_ = 0;
  uint32_t length_ = 0;
  std::array<char, kLongest + 1> text_{};
};

}  // namespace arena

// The names that mallctl knows, and what a call of one does.
#pragma once

#include <array>
#include <cerrno>
#include <cstring>
#include <span>
#include <string_view>

namespace arena::compat {

// One call of mallctl. Its functions give 0 or the error that jemalloc gives.
struct Call {
  void* old_value;
  size_t* old_size;
  const void* new_value;
  size_t new_size;
  std::array<size_t, 2> numbers{};  // those in the name

  [[nodiscard]] bool reads() const { return old_value != nullptr && old_size != nullptr; }
  [[nodiscard]] bool writes() const { return new_value != nullptr; }

  // A buffer of the wrong size gets what fits.
  template <typename T>
  [[nodiscard]] int give(T value) const {
    if (!reads()) return 0;
    const bool fits = *old_size == sizeof value;
    *old_size = std::min(*old_size, sizeof value);
    std::memcpy(old_value, &value, *old_size);
    return fits ? 0 : EINVAL;
  }

  // For a call that creates something and gives its number. A buffer of the wrong size gets nothing.
  template <typename T>
  [[nodiscard]] int require_room_for() const {
    if (reads() && *old_size == sizeof(T)) return 0;
    if (old_size != nullptr) *old_size = 0;
    return EINVAL;
  }

  template <typename T>
  [[nodiscard]] int read_only(T value) const {
    return writes() || new_size != 0 ? EPERM : give(value);
  }

  // `set(new value)` gives 0 or an error.
  template <typename T, typename Set>
  [[nodiscard]] int read_write(T value, Set set) const {
    if (!writes()) return give(value);
    if (new_size != sizeof value) return EINVAL;
    T wanted{};
    std::memcpy(&wanted, new_value, sizeof wanted);  // first, as both buffers may be one
    const int error = give(value);
    return error != 0 ? error : set(wanted);
  }

  template <typename T, typename Set>
  [[nodiscard]] int write_only(Set set) const {
    return old_value != nullptr || old_size != nullptr ? EPERM : writes() ? read_write(T{}, set) : EINVAL;
  }

  template <typename Action>
  [[nodiscard]] int command(Action action) const {
    if (old_value != nullptr || old_size != nullptr || writes() || new_size != 0) return EPERM;
    action();
    return 0;
  }
};

struct Control {
  std::string_view name;  // a part that is <arena> or <class> stands for a number
  int (*run)(const Call& call);
};

std::span<const Control> controls();

// Whether `number` may stand in a name where the table has `placeholder`.
bool is_in_range(std::string_view placeholder, size_t number);

}  // namespace arena::compat

// Finding a control by its name, or by its MIB: one number for each part of the name.
//
// A part that is a number stands for itself. A word stands for the place in the table of the first name that begins
// with the same parts, so the MIB of a name's beginning is the beginning of its MIB, as jemalloc promises.
#include <algorithm>
#include <charconv>

#include "compat/controls.hpp"
#include "include/arena.h"

namespace {

using namespace arena::compat;  // NOLINT(google-build-using-namespace): the exported names must be global

constexpr size_t kMostParts = 6;

// The parts of a dotted name. One with too many has none.
class Parts {
 public:
  explicit Parts(std::string_view name) {
    for (size_t count = 0; count < kMostParts; ++count) {
      const size_t length = std::min(name.find('.'), name.size());
      parts_[count] = {name.data(), length};
      if (length == name.size()) {
        count_ = count + 1;
        return;
      }
      name.remove_prefix(length + 1);
    }
  }

  [[nodiscard]] size_t size() const { return count_; }
  std::string_view operator[](size_t depth) const { return depth < count_ ? parts_[depth] : std::string_view{}; }

 private:
  std::array<std::string_view, kMostParts> parts_;
  size_t count_ = 0;
};

bool is_placeholder(std::string_view part) { return part.starts_with('<'); }

bool matches(std::string_view known, std::string_view given, size_t& number) {
  if (!is_placeholder(known)) return !known.empty() && known == given;
  const auto [end, error] = std::from_chars(given.begin(), given.end(), number);
  return error == std::errc{} && end == given.end() && is_in_range(known, number);
}

// False if no control's name begins with these parts.
bool translate(const Parts& given, std::span<size_t, kMostParts> mib) {
  size_t done = 0;
  for (size_t place = 0; place < controls().size() && done < given.size(); ++place) {
    const Parts known(controls()[place].name);
    for (size_t depth = 0, number = 0; depth < given.size() && matches(known[depth], given[depth], number); ++depth) {
      if (depth == done) mib[done++] = is_placeholder(known[depth]) ? number : place;
    }
  }
  return done != 0 && done == given.size();
}

// Also puts the MIB's numbers into the call.
bool is_named_by(std::span<const size_t> mib, const Control& control, Call& call) {
  const Parts known(control.name);
  if (known.size() != mib.size()) return false;
  for (size_t depth = 0, numbers = 0; depth < mib.size(); ++depth) {
    if (is_placeholder(known[depth])) {
      if (!is_in_range(known[depth], mib[depth])) return false;
      call.numbers[numbers++] = mib[depth];
    } else if (mib[depth] >= controls().size() || Parts(controls()[mib[depth]].name)[depth] != known[depth]) {
      return false;
    }
  }
  return true;
}

int run(std::span<const size_t> mib, Call call) {
  for (const Control& control : controls()) {
    if (is_named_by(mib, control, call)) return control.run(call);
  }
  return ENOENT;
}

}  // namespace

extern "C" {

ARENA_API int mallctl(const char* name, void* old_value, size_t* old_size, void* new_value, size_t new_size) {
  const Parts parts(name);
  std::array<size_t, kMostParts> mib{};
  return translate(parts, mib) ? run({mib.data(), parts.size()}, {old_value, old_size, new_value, new_size}) : ENOENT;
}

ARENA_API int mallctlnametomib(const char* name, size_t* mib, size_t* length) {
  const Parts parts(name);
  std::array<size_t, kMostParts> whole{};
  if (!translate(parts, whole)) return ENOENT;
  *length = std::min(*length, parts.size());
  std::copy_n(whole.begin(), *length, mib);
  return 0;
}

ARENA_API int mallctlbymib(const size_t* mib, size_t length, void* old_value, size_t* old_size, void* new_value,
                           size_t new_size) {
  return run({mib, length}, {old_value, old_size, new_value, new_size});
}

}  // extern "C"

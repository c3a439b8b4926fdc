// Each driver reads any bytes as calls to one layer, and aborts if the layer departs from a simple model. It leaves the
// allocator empty. libFuzzer supplies the bytes in fuzzer.cpp, and RapidCheck in properties_test.cpp.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "internal/support/fake_kernel.hpp"
#include "internal/support/machine.hpp"
#include "internal/support/require.hpp"

namespace arena::fuzz {

// Gives zeros once the bytes have run out.
class Input {
 public:
  explicit Input(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  // Below `limit`, which is at most 256.
  size_t below(size_t limit) {
    if (empty()) return 0;
    const size_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte % limit;
  }

  // Of up to `bits` bits, even over the orders of magnitude, and often next to a round number.
  size_t size(size_t bits) {
    const size_t shift = below(bits - 3);
    const size_t round = below(16) << shift;
    return subtract_or_zero(round + below(3), 1);
  }

  std::string_view rest() {
    const std::string_view text{reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
    bytes_ = {};
    return text;
  }

 private:
  std::span<const uint8_t> bytes_;
};

// Makes one of the next few calls of some kind fail. Not munmap, which would use up the fake address space in time.
inline void plan_a_fault(Input& input) {
  constexpr std::array kCalls{fake::Call::kMmap, fake::Call::kMremap, fake::Call::kMadvise, fake::Call::kMincore};
  const fake::Call call = kCalls[input.below(kCalls.size())];
  fake::fail(call, input.below(4) == 0 ? fake::Failing::kFromThenOn : fake::Failing::kOnce, 1 + input.below(3));
}

void drive_base(Input input);
void drive_os(Input input);
void drive_settings(Input input);
void drive_spans(Input input);
void drive_heaps(Input input);
void drive_designs(Input input);
void drive_api(Input input);

struct Driver {
  std::string_view name;
  void (*drive)(Input);
  Machines (*machines)();
};

inline constexpr std::array<Driver, 7> kDrivers{{{"base", drive_base, small_pages},
                                                 {"os", drive_os, every_page_size},
                                                 {"settings", drive_settings, small_pages},
                                                 {"spans", drive_spans, every_page_size},
                                                 {"heaps", drive_heaps, every_page_size},
                                                 {"designs", drive_designs, every_design},
                                                 {"api", drive_api, every_design}}};

}  // namespace arena::fuzz

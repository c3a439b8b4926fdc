// Every replaceable form of operator new and delete ([new.delete] in the C++ standard).
#include <gtest/gtest.h>

#include <array>
#include <new>
#include <stdexcept>

#include "support/block.hpp"
#include "support/proc.hpp"

namespace support {
namespace {

constexpr size_t kWide = 512;
constexpr std::align_val_t kWideTag{kWide};
constexpr size_t kTooMuch = size_t{1} << 60;

struct Form {
  const char* name;
  size_t alignment;
  bool throws;
  void* (*allocate)(size_t);
  void (*release)(void*, size_t);
};

// Each form of delete, with a form of new whose blocks it may take.
const std::array<Form, 12> kForms{{
    {"plain", 16, true, [](size_t n) { return operator new(n); }, [](void* p, size_t) { operator delete(p); }},
    {"array", 16, true, [](size_t n) { return operator new[](n); }, [](void* p, size_t) { operator delete[](p); }},
    {"sized", 16, true, [](size_t n) { return operator new(n); }, [](void* p, size_t n) { operator delete(p, n); }},
    {"sized array", 16, true, [](size_t n) { return operator new[](n); },
     [](void* p, size_t n) { operator delete[](p, n); }},
    {"nothrow", 16, false, [](size_t n) { return operator new(n, std::nothrow); },
     [](void* p, size_t) { operator delete(p, std::nothrow); }},
    {"nothrow array", 16, false, [](size_t n) { return operator new[](n, std::nothrow); },
     [](void* p, size_t) { operator delete[](p, std::nothrow); }},
    {"aligned", kWide, true, [](size_t n) { return operator new(n, kWideTag); },
     [](void* p, size_t) { operator delete(p, kWideTag); }},
    {"aligned array", kWide, true, [](size_t n) { return operator new[](n, kWideTag); },
     [](void* p, size_t) { operator delete[](p, kWideTag); }},
    {"aligned sized", kWide, true, [](size_t n) { return operator new(n, kWideTag); },
     [](void* p, size_t n) { operator delete(p, n, kWideTag); }},
    {"aligned sized array", kWide, true, [](size_t n) { return operator new[](n, kWideTag); },
     [](void* p, size_t n) { operator delete[](p, n, kWideTag); }},
    {"aligned nothrow", kWide, false, [](size_t n) { return operator new(n, kWideTag, std::nothrow); },
     [](void* p, size_t) { operator delete(p, kWideTag, std::nothrow); }},
    {"aligned nothrow array", kWide, false, [](size_t n) { return operator new[](n, kWideTag, std::nothrow); },
     [](void* p, size_t) { operator delete[](p, kWideTag, std::nothrow); }},
}};

template <typename Exception>
void expect_failure(const Form& form) {
  if (form.throws) {
    EXPECT_THROW(form.allocate(kTooMuch), Exception) << form.name;
  } else {
    EXPECT_EQ(form.allocate(kTooMuch), nullptr) << form.name;
  }
}

TEST(New, EveryFormGivesDistinctAlignedBlocksEvenOfSizeZero) {
  for (const Form& form : kForms) {
    form.release(nullptr, 0);
    for (const size_t size : {0, 1, 24, 520, 9000, 300'000, 3'000'000}) {
      void* first = form.allocate(size);
      void* second = form.allocate(size);
      ASSERT_TRUE(is_aligned(first, form.alignment) && is_aligned(second, form.alignment)) << form.name;
      fill(first, size, 1);
      fill(second, size, 2);
      EXPECT_TRUE(first != second && holds(first, size, 1)) << form.name << " " << size;
      form.release(first, size);
      form.release(second, size);
    }
  }
}

TEST(New, EveryFormOfDeleteFrees) {
  for (const Form& form : kForms) {
    const size_t before = address_space_bytes();
    for (int round = 0; round < 1000; ++round) form.release(form.allocate(256 * kKiB), 256 * kKiB);
    EXPECT_LT(address_space_bytes(), before + 200 * kMiB) << form.name;
  }
}

TEST(New, AFailureThrowsBadAllocOrForNothrowGivesNull) {
  for (const Form& form : kForms) expect_failure<std::bad_alloc>(form);
}

TEST(New, CallsTheNewHandlerUntilItStepsDown) {
  static int calls = 0;
  for (const Form& form : kForms) {
    calls = 0;
    std::set_new_handler([] {
      EXPECT_TRUE(heap_works());
      if (++calls == 3) std::set_new_handler(nullptr);
    });
    expect_failure<std::bad_alloc>(form);
    EXPECT_EQ(calls, 3) << form.name;
  }
}

TEST(New, PassesOnWhatTheNewHandlerThrowsUnlessNothrow) {
  struct OwnBadAlloc : std::bad_alloc {};
  std::set_new_handler([] { throw OwnBadAlloc(); });
  for (const Form& form : kForms) expect_failure<OwnBadAlloc>(form);
  std::set_new_handler(nullptr);
}

}  // namespace
}  // namespace support

// Memory really runs out, under a limit on the address space.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <new>

#include "support/block.hpp"
#include "support/proc.hpp"
#include "support/run.hpp"

namespace support {
namespace {

// While it lives, the process may map only `spare` more bytes.
class AddressSpaceLimit {
 public:
  explicit AddressSpaceLimit(size_t spare) {
    getrlimit(RLIMIT_AS, &before_);
    const rlimit limit{address_space_bytes() + spare, before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  }
  ~AddressSpaceLimit() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

// Takes all the blocks of one size that there are. They form a list, since there is no memory for a container.
class Hoard {
 public:
  explicit Hoard(size_t size) {
    while (void* block = malloc(size)) first_ = new (block) Link{first_, count_++};
    error_ = errno;
  }

  // False if a block had changed.
  bool release() {
    while (first_ != nullptr && first_->number == --count_) free(std::exchange(first_, first_->next));
    return first_ == nullptr;
  }

  size_t count() const { return count_; }
  int error() const { return error_; }

 private:
  struct Link {
    Link* next;
    size_t number;
  };
  Link* first_ = nullptr;
  size_t count_ = 0;
  int error_ = 0;
};

TEST(OutOfMemory, GivesEnomemAndTheFreedMemoryThenServesAnySize) {
  IN_FRESH_PROCESS();
  const AddressSpaceLimit limit(64 * kMiB);
  for (const size_t size : {size_t{200}, 3 * kMiB, 5 * kKiB, 100 * kKiB, size_t{200}}) {
    Hoard hoard(size);
    const size_t count = hoard.count();
    ASSERT_TRUE(hoard.release());
    EXPECT_EQ(hoard.error(), ENOMEM);
    EXPECT_GT(count * size, 32 * kMiB) << size;
  }
}

TEST(OutOfMemory, ReallocKeepsTheOldBlock) {
  IN_FRESH_PROCESS();
  const AddressSpaceLimit limit(64 * kMiB);
  for (const size_t size : {size_t{100}, 100 * kKiB, 8 * kMiB}) {
    void* block = malloc(size);
    fill(block, size, 1);
    errno = 0;
    EXPECT_EQ(realloc(opaque(block), 16 * kGiB), nullptr);
    EXPECT_EQ(errno, ENOMEM);
    EXPECT_TRUE(holds(block, size, 1));
    free(block);
  }
}

TEST(OutOfMemory, NewSucceedsOnceTheNewHandlerHasMadeRoom) {
  IN_FRESH_PROCESS();
  const AddressSpaceLimit limit(64 * kMiB);
  static Hoard hoard(kMiB);
  std::set_new_handler([] {
    hoard.release();
    std::set_new_handler(nullptr);
  });
  EXPECT_NO_THROW(operator delete(opaque(operator new(8 * kMiB))));
  EXPECT_EQ(hoard.count(), 0U);
}

}  // namespace
}  // namespace support

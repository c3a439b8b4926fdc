// The exported functions, those of private heaps too.
#include <cerrno>
#include <map>

#include "internal/fuzz/drivers.hpp"
#include "internal/fuzz/steering.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/ledger.hpp"
#include "internal/support/tested.hpp"
#include "os/memory.hpp"

namespace arena::fuzz {
namespace {

class Program {
 public:
  explicit Program(Input& input) : input_(input) {}

  void step() {
    const size_t choice = ledger_.empty() ? 0 : input_.below(32);
    faults_ = fake::faults();
    errno = 0;
    if (choice < 14) return allocate();
    if (choice < 22) return free(ledger_.pick(input_.below(256)).start);
    if (choice < 28) return resize(ledger_.pick(input_.below(256)).start);
    if (choice == 28) return replace_heap(1 + input_.size(24));
    if (choice == 29) return plan_a_fault(input_);
    if (choice == 30) return input_.below(2) == 0 ? fake::advance_clock(input_.size(11)) : steer(input_);
    if (input_.below(2) == 0) return static_cast<void>(arena_trim());
    crosscheck::of_everything();
  }

  void finish() {
    forget_private_blocks();
    arena_heap_destroy(heap_);
    while (!ledger_.empty()) tested_free(pointer_to(ledger_.remove(ledger_.pick(0).start).start));
  }

 private:
  size_t pick_size() {
    const size_t rarity = input_.below(32);
    return rarity == 31 ? SIZE_MAX - input_.size(62) : input_.size(rarity >= 27 ? 24 : 17);
  }

  // A refusal needs a reason. The limit counts blocks as rounded up, and realloc needs the old block beside the new.
  void require_reason(size_t size, bool is_private) const {
    REQUIRE(errno == ENOMEM);
    REQUIRE(size > PTRDIFF_MAX || fake::faults() != faults_ ||
            (is_private && private_bytes() + 2 * size + 64 * kKiB > limit_));
  }

  [[nodiscard]] size_t private_bytes() const {
    size_t bytes = 0;
    for (const auto& [start, usable] : private_blocks_) bytes += usable;
    return bytes;
  }

  Range accept(void* block, size_t size, bool is_private) {
    const Range usable{address_of(block), tested_malloc_usable_size(block)};
    REQUIRE(usable.start % 16 == 0 && usable.bytes >= size);
    if (is_private) private_blocks_[usable.start] = usable.bytes;
    REQUIRE(private_bytes() <= limit_);
    return usable;
  }

  void* call_to_allocate(size_t way, size_t size, size_t alignment) {
    void* block = nullptr;
    switch (way) {
      case 0:
        return tested_calloc(1, size);
      case 1:
        return tested_malloc(size);
      case 2:
        return tested_reallocarray(nullptr, size, 1);
      case 3:
        return tested_valloc(size);
      case 4:
        return tested_pvalloc(size);
      case 5:
        return tested_aligned_alloc(alignment, size);
      case 6:
        return tested_memalign(alignment - 1, size);
      case 7:
        errno = tested_posix_memalign(&block, alignment, size);
        return block;
      case 8:
        return arena_heap_aligned_alloc(heap_, alignment, size);
      case 9:
        return arena_heap_calloc(heap_, size, 1);
      default:
        return arena_heap_malloc(heap_, size);
    }
  }

  void allocate() {
    const size_t size = pick_size();
    const size_t way = input_.below(heap_ == nullptr ? 8 : 12);
    const size_t alignment = way < 3 || way > 8 ? 16 : way < 5 ? os::page_size() : bit(3 + input_.below(18));
    void* block = call_to_allocate(way, size, alignment);
    if (block == nullptr) return require_reason(size, way >= 8);
    REQUIRE(address_of(block) % alignment == 0);
    REQUIRE((way != 0 && way != 9) || looks_zero({address_of(block), size}));
    ledger_.add(accept(block, size, way >= 8));
  }

  void free(uintptr_t start) {
    ledger_.remove(start);
    private_blocks_.erase(start);
    heap_ != nullptr&& input_.below(2) == 0 ? arena_heap_free(heap_, pointer_to(start))
                                            : tested_free(pointer_to(start));
    REQUIRE(errno == 0);
  }

  // realloc leaves a private block in its heap only if it stays in place.
  void resize(uintptr_t start) {
    const size_t size = std::max<size_t>(pick_size(), 1);
    const bool into_heap = heap_ != nullptr && input_.below(2) == 0;
    void* old = pointer_to(start);
    void* block = into_heap ? arena_heap_realloc(heap_, old, size) : tested_realloc(old, size);
    if (block == nullptr) return require_reason(size, into_heap);
    const bool was_private = private_blocks_.erase(start) != 0;
    const Range usable = accept(block, size, into_heap || (was_private && block == old));
    ledger_.move(start, {usable.start, size});
    ledger_.remove(usable.start);
    ledger_.add(usable);
  }

  void replace_heap(size_t limit) {
    forget_private_blocks();
    if (heap_ != nullptr && limit % 2 == 0) return arena_heap_reset(heap_);
    arena_heap_destroy(heap_);
    heap_ = arena_heap_create(limit);
    limit_ = limit;
    if (heap_ == nullptr) require_reason(0, false);
  }

  void forget_private_blocks() {
    for (const auto& [start, usable] : private_blocks_) ledger_.remove(start);
    private_blocks_.clear();
  }

  Input& input_;
  Ledger ledger_;
  size_t faults_ = 0;
  size_t limit_ = 32 * kMiB;
  arena_heap* heap_ = arena_heap_create(limit_);
  std::map<uintptr_t, size_t> private_blocks_;
};

}  // namespace

void drive_api(Input input) {
  Program program(input);
  while (!input.empty()) program.step();
  fake::heal();
  steer_back();
  program.finish();
  arena_trim();
  crosscheck::of_nothing_left();
}

}  // namespace arena::fuzz

#include "spans/page_map.hpp"

#include <utility>

#include "spans/bookkeeping.hpp"

namespace arena::page_map {

// One of each table, or null.
struct Provision::Room {
  Root* root;
  Window* window;
};

namespace {

// Linux places each mapping below the last, so most of the first window lies below the first one.
constexpr size_t kRoomBelow = kWindowBytes / 16 * 15;

constinit Atomic<void*> spare_room{nullptr};  // acquire and release pair between one user and the next

template <typename Table>
bool stock(Table*& spare) {
  if (spare == nullptr) spare = bookkeeping::make<Table>();
  return spare != nullptr;
}

// The table in `slot`, which gets `spare` or a new one if it has none. One that lost a race was never touched.
template <typename Table>
Table* fill(Atomic<Table*>& slot, Table*& spare) {
  Table* table = slot.load(kAcquire);
  if (table != nullptr || !stock(spare)) return table;
  return slot.compare_exchange_strong(table, spare, kAcquireRelease, kAcquire) ? std::exchange(spare, nullptr) : table;
}

bool cover_window(uintptr_t address, Root*& spare_root, Window*& spare_window) {
  if (window_of(address) != nullptr) return true;
  Root* root = fill(other_windows, spare_root);
  return root != nullptr && fill((*root)[offset_of(address) / kWindowBytes % root->size()], spare_window) != nullptr;
}

// Places the first window around the first mapping of ours. No chunk lies across two windows.
void anchor(uintptr_t address) {
  uintptr_t none = 0;
  const uintptr_t start = align_down(address, kBytesPerPage) - kRoomBelow;
  if (origin.load(kRelaxed) == 0) origin.compare_exchange_strong(none, start == 0 ? kBytesPerPage : start, kRelaxed);
}

}  // namespace

bool cover(Range range) {
  anchor(range.start);
  Root* root = nullptr;
  Window* window = nullptr;
  for (uintptr_t start = range.start; start < range.end(); start += kWindowBytes - offset_of(start) % kWindowBytes) {
    if (!cover_window(start, root, window)) return false;
  }
  return true;
}

void release(Range range) {
  while (!range.empty()) {
    const size_t bytes = std::min(range.bytes, kWindowBytes - offset_of(range.start) % kWindowBytes);
    const Atomic<Span*>* first = &window_of(range.start)->spans[granule_index(range.start)];
    const Range pages = Range{address_of(first), bytes / kGranule * sizeof *first}.inner(os::page_size());
    if (!pages.empty()) os::discard(pages);
    range = {range.start + bytes, range.bytes - bytes};
  }
}

Provision::Provision() : room_(static_cast<Room*>(spare_room.exchange(nullptr, kAcquire))) {
  if (!stock(room_) || (stock(room_->window) && stock(room_->root))) return;
  spare_room.store(std::exchange(room_, nullptr), kRelease);
}

// Of two that were in use at once, one is dropped. That costs address space only.
Provision::~Provision() {
  if (room_ != nullptr) spare_room.store(room_, kRelease);
}

void Provision::cover(uintptr_t address) { cover_window(address, room_->root, room_->window); }

}  // namespace arena::page_map

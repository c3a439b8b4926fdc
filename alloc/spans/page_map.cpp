#include "spans/page_map.hpp"

#include <utility>

#include "spans/bookkeeping.hpp"

namespace arena::page_map {

// One of each table, or null.
struct Provision::Room {
  Root* root;
  Window* window;
  Section* section;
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

bool cover_section(uintptr_t address, Root*& spare_root, Window*& spare_window, Section*& spare_section) {
  Window* window = window_of(address);
  if (window == nullptr) {
    Root* root = fill(other_windows, spare_root);
    if (root != nullptr) window = fill((*root)[offset_of(address) / kWindowBytes % root->size()], spare_window);
  }
  return window != nullptr &&
         fill(window->sections[offset_of(address) % kWindowBytes / kSectionBytes], spare_section) != nullptr;
}

}  // namespace

void anchor(uintptr_t address) {
  uintptr_t none = 0;
  const uintptr_t start = align_down(address, kSectionBytes) - kRoomBelow;
  if (origin.load(kRelaxed) == 0) origin.compare_exchange_strong(none, start == 0 ? kSectionBytes : start, kRelaxed);
}

bool cover(Range range) {
  anchor(range.start);
  Root* root = nullptr;
  Window* window = nullptr;
  Section* section = nullptr;
  for (uintptr_t start = align_down(range.start, kSectionBytes); start < range.end(); start += kSectionBytes) {
    if (!cover_section(start, root, window, section)) return false;
  }
  return true;
}

Provision::Provision() : room_(static_cast<Room*>(spare_room.exchange(nullptr, kAcquire))) {
  if (!stock(room_) || (stock(room_->section) && stock(room_->window) && stock(room_->root))) return;
  spare_room.store(std::exchange(room_, nullptr), kRelease);
}

// Of two that were in use at once, one is dropped. That costs address space only.
Provision::~Provision() {
  if (room_ != nullptr) spare_room.store(room_, kRelease);
}

void Provision::cover(uintptr_t address) { cover_section(address, room_->root, room_->window, room_->section); }

}  // namespace arena::page_map

// A circular list through its items' own `previous` and `next` fields. All zero bytes are an empty list.
#pragma once

namespace arena {

template <typename T>
class List {
 public:
  [[nodiscard]] bool empty() const { return front_ == nullptr; }
  [[nodiscard]] T* front() const { return front_; }
  [[nodiscard]] T* back() const { return empty() ? nullptr : front_->previous; }
  [[nodiscard]] T* after(const T& item) const { return item.next == front_ ? nullptr : item.next; }

  void push_back(T& item) {
    if (empty()) {
      front_ = item.previous = item.next = &item;
      return;
    }
    item.next = front_;
    item.previous = front_->previous;
    item.previous->next = &item;
    front_->previous = &item;
  }

  void push_front(T& item) {
    push_back(item);
    front_ = &item;
  }

  // The item is the last one.
  void move_to_front(T& item) { front_ = &item; }

  void remove(T& item) {
    if (front_ == &item) front_ = after(item);
    item.previous->next = item.next;
    item.next->previous = item.previous;
  }

  // `visit` may remove the item that it is given, and no other.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (T* item = front_; item != nullptr;) {
      T* following = after(*item);
      visit(*item);
      item = following;
    }
  }

 private:
  T* front_ = nullptr;
};

}  // namespace arena

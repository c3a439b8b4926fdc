// Bytes on their way to a file, a stream or the caller's memory, gathered without allocating.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace arena {

class Decimal {
 public:
  explicit Decimal(uint64_t value) {
    do {
      digits_[--first_] = static_cast<char>('0' + value % 10);
      value /= 10;
    } while (value != 0);
  }

  [[nodiscard]] std::string_view text() const { return {&digits_[first_], digits_.size() - first_}; }

 private:
  std::array<char, 20> digits_{};
  size_t first_ = digits_.size();
};

class Output {
 public:
  // Takes the full buffer. After it has failed once, it is not called again.
  using Drain = bool (*)(void* target, std::string_view bytes);

  // Without a drain, what does not fit is counted and dropped.
  explicit Output(std::span<char> buffer, Drain drain = nullptr, void* target = nullptr)
      : buffer_(buffer), drain_(drain), target_(target) {}

  [[gnu::noinline]] Output& operator<<(std::string_view bytes) {
    total_ += bytes.size();
    for (const char byte : bytes) {
      if (held_ == buffer_.size()) flush();
      if (held_ < buffer_.size()) buffer_[held_++] = byte;
    }
    return *this;
  }

  [[gnu::noinline]] Output& operator<<(const char* text) { return *this << std::string_view(text); }
  [[gnu::noinline]] Output& operator<<(uint64_t number) { return *this << Decimal(number).text(); }

  // Spaces and then the text, `width` characters in all if it fits.
  Output& right_aligned(std::string_view text, size_t width) {
    for (; width > text.size(); --width) *this << " ";
    return *this << text;
  }

  // Whether the drain has taken everything so far.
  bool flush() {
    if (drain_ == nullptr) return false;
    is_whole_ = is_whole_ && drain_(target_, held());
    held_ = 0;
    return is_whole_;
  }

  [[nodiscard]] std::string_view held() const { return {buffer_.data(), held_}; }
  [[nodiscard]] size_t total() const { return total_; }

 private:
  std::span<char> buffer_;
  Drain drain_;
  void* target_;
  size_t held_ = 0;
  size_t total_ = 0;
  bool is_whole_ = true;
};

}  // namespace arena

#include "os/stack_rules.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "base/range.hpp"

namespace arena::os {
namespace {

// DWARF's numbers for the registers.
#if defined(__aarch64__)
constexpr uint64_t kStackRegister = 31;
constexpr uint64_t kFrameRegister = 29;
#else
constexpr uint64_t kStackRegister = 7;
constexpr uint64_t kFrameRegister = 6;
#endif

// How a pointer is stored (DW_EH_PE_*): its width in the low half, and what it is relative to in the high one.
enum PointerEncoding : uint8_t {
  kWholePointer = 0x00,
  kUnsigned4 = 0x03,
  kUnsigned8 = 0x04,
  kSigned4 = 0x0b,
  kSigned8 = 0x0c,
  kFromItself = 0x10,
  kFromIndex = 0x30,
};

class TableReader {
 public:
  explicit TableReader(const void* start) : next_(address_of(start)) {}

  [[nodiscard]] uintptr_t place() const { return next_; }
  void skip(uint64_t bytes) { next_ += bytes; }

  template <typename T>
  T fixed() {
    T value;
    std::memcpy(&value, pointer_to(next_), sizeof value);
    next_ += sizeof value;
    return value;
  }

  // LEB128: seven bits to a byte, the lowest first.
  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << (shift % kWordBits);
      if (byte < 0x80) return value;
    }
  }

  int64_t signed_number() {
    const uintptr_t start = next_;
    const uint64_t value = number();
    const size_t unused_bits = subtract_or_zero(kWordBits, 7 * (next_ - start));
    return static_cast<int64_t>(value << unused_bits) >> unused_bits;
  }

  // Only its width is heeded.
  std::optional<uint64_t> pointer(uint8_t encoding) {
    const unsigned width = encoding & 0x0fU;
    if (width == kSigned4) return static_cast<uint64_t>(int64_t{fixed<int32_t>()});
    if (width == kUnsigned4) return fixed<uint32_t>();
    if (width == kWholePointer || width == kUnsigned8 || width == kSigned8) return fixed<uint64_t>();
    return std::nullopt;
  }

 private:
  uintptr_t next_;
};

// What several functions' entries share (a CIE).
struct CommonEntry {
  uint64_t code_unit = 0;
  int64_t data_unit = 0;
  uint64_t return_register = 0;
  uint8_t pointer_encoding = kWholePointer;
  Range instructions;
};

// The length that says that a longer one follows. No compiler writes such entries here.
constexpr uint32_t kExtendedLength = UINT32_MAX;

// Each letter of its augmentation, after the "z", names a piece of data.
std::optional<CommonEntry> read_common_entry(uintptr_t start) {
  TableReader in(pointer_to(start));
  const auto length = in.fixed<uint32_t>();
  const uintptr_t end = in.place() + length;
  in.skip(sizeof(uint32_t));
  const auto version = in.fixed<uint8_t>();
  const char* letters = pointer_to<char>(in.place());
  if (length == kExtendedLength || (version != 1 && version != 3) || *letters != 'z') return std::nullopt;
  while (in.fixed<char>() != '\0') {
  }
  CommonEntry common;
  common.code_unit = in.number();
  common.data_unit = in.signed_number();
  common.return_register = version == 1 ? in.fixed<uint8_t>() : in.number();
  const uint64_t data_bytes = in.number();
  common.instructions = Range::between(in.place() + data_bytes, end);
  while (*++letters != '\0') {
    if (*letters == 'R') {
      common.pointer_encoding = in.fixed<uint8_t>();
    } else if (*letters == 'L') {
      in.skip(1);
    } else if (*letters == 'P' ? !in.pointer(in.fixed<uint8_t>()) : *letters != 'B') {
      return std::nullopt;  // such as "S", the frame of a signal
    }
  }
  return common;
}

// Runs call frame instructions (DW_CFA_*) up to one place in a function.
class RuleMachine {
 public:
  RuleMachine(const CommonEntry& common, uint64_t offset_in_function) : common_(common), goal_(offset_in_function) {}

  std::optional<FrameRule> run_to_goal(Range instructions) {
    if (!run(common_.instructions)) return std::nullopt;
    initial_ = rule_;
    return run(instructions) ? std::optional(rule_) : std::nullopt;
  }

 private:
  // The last three have an operand in their low six bits.
  enum Instruction : uint8_t {
    kNop = 0x00,
    kAdvance1 = 0x02,
    kAdvance2,
    kAdvance4,
    kOffsetExtended,
    kRestoreExtended,
    kUndefined,
    kSameValue,
    kRegister,
    kRememberState,
    kRestoreState,
    kDefineTop,
    kDefineTopRegister,
    kDefineTopOffset,
    kDefineTopExpression,
    kExpression,
    kOffsetExtendedSigned,
    kDefineTopSigned,
    kDefineTopOffsetSigned,
    kNegateSigning = 0x2d,  // of aarch64's return address, whose signature we strip in any case
    kArgumentsSize,
    kAdvance = 0x40,
    kOffset = 0x80,
    kRestore = 0xc0,
  };

  bool run(Range instructions) {
    for (TableReader in(pointer_to(instructions.start)); in.place() < instructions.end() && offset_ <= goal_;) {
      const auto byte = in.fixed<uint8_t>();
      const unsigned operand = byte % kAdvance;
      if (byte >= kRestore) {
        restore(operand);
      } else if (byte >= kOffset) {
        save_in_frame(operand, static_cast<int64_t>(in.number()));
      } else if (byte >= kAdvance) {
        offset_ += operand * common_.code_unit;
      } else if (!step(byte, in) && !step_for_register(byte, in)) {
        return false;
      }
    }
    return true;
  }

  bool step(uint8_t instruction, TableReader& in) {
    switch (instruction) {
      case kNop:
      case kNegateSigning:
        return true;
      case kArgumentsSize:
        return in.number(), true;
      case kAdvance1:
        return offset_ += in.fixed<uint8_t>() * common_.code_unit, true;
      case kAdvance2:
        return offset_ += in.fixed<uint16_t>() * common_.code_unit, true;
      case kAdvance4:
        return offset_ += in.fixed<uint32_t>() * common_.code_unit, true;
      case kRememberState:
        return depth_ < remembered_.size() && (remembered_[depth_++] = rule_, true);
      case kRestoreState:
        return depth_ != 0 && (rule_ = remembered_[--depth_], true);
      case kDefineTop:
        set_base(in.number());
        [[fallthrough]];
      case kDefineTopOffset:
        return rule_.top_from_base = static_cast<int32_t>(in.number()), true;
      case kDefineTopSigned:
        set_base(in.number());
        [[fallthrough]];
      case kDefineTopOffsetSigned:
        return rule_.top_from_base = static_cast<int32_t>(in.signed_number() * common_.data_unit), true;
      case kDefineTopRegister:
        return set_base(in.number()), true;
      case kDefineTopExpression:
        return in.skip(in.number()), rule_.base = FrameRule::Base::kUnknown, true;
      default:
        return false;
    }
  }

  // These start with a register's number.
  bool step_for_register(uint8_t instruction, TableReader& in) {
    const uint64_t number = in.number();
    switch (instruction) {
      case kOffsetExtended:
        return save_in_frame(number, static_cast<int64_t>(in.number())), true;
      case kOffsetExtendedSigned:
        return save_in_frame(number, in.signed_number()), true;
      case kRestoreExtended:
        return restore(number), true;
      case kSameValue:
        return save(number, FrameRule::kUnchanged), true;
      case kRegister:
        return in.number(), save(number, FrameRule::kElsewhere), true;
      case kExpression:
        return in.skip(in.number()), save(number, FrameRule::kElsewhere), true;
      case kUndefined:
        return save(number, FrameRule::kElsewhere), true;
      default:
        return false;
    }
  }

  void set_base(uint64_t number) {
    using Base = FrameRule::Base;
    rule_.base = number == kStackRegister   ? Base::kStackPointer
                 : number == kFrameRegister ? Base::kFramePointer
                                            : Base::kUnknown;
  }

  void save(uint64_t number, int32_t saved) {
    if (number == common_.return_register) rule_.return_address = saved;
    if (number == kFrameRegister) rule_.frame_pointer = saved;
  }

  void save_in_frame(uint64_t number, int64_t units) { save(number, static_cast<int32_t>(units * common_.data_unit)); }
  void restore(uint64_t number) {
    save(number, number == kFrameRegister ? initial_.frame_pointer : initial_.return_address);
  }

  const CommonEntry& common_;
  uint64_t goal_;
  uint64_t offset_ = 0;
  FrameRule rule_;
  FrameRule initial_;
  std::array<FrameRule, 2> remembered_;  // compilers remember one at a time
  size_t depth_ = 0;
};

std::optional<FrameRule> work_out_rule(const void* entry, uintptr_t code) {
  TableReader in(entry);
  const auto length = in.fixed<uint32_t>();
  if (length == kExtendedLength) return std::nullopt;
  const uintptr_t body = in.place();
  const std::optional<CommonEntry> common = read_common_entry(body - in.fixed<uint32_t>());
  if (!common || common->pointer_encoding >= 2 * kFromItself) return std::nullopt;

  const uintptr_t origin = common->pointer_encoding >= kFromItself ? in.place() : 0;
  const std::optional<uint64_t> start = in.pointer(common->pointer_encoding);
  const std::optional<uint64_t> bytes = in.pointer(common->pointer_encoding);
  if (!start || !bytes || !Range{origin + *start, *bytes}.contains(code)) return std::nullopt;
  in.skip(in.number());
  return RuleMachine(*common, code - origin - *start).run_to_goal(Range::between(in.place(), body + length));
}

}  // namespace

const void* search_unwind_index(const void* index, uintptr_t code) {
  struct Row {
    int32_t code;  // both from the index's start
    int32_t entry;
  };
  TableReader in(index);
  const auto [version, start_encoding, count_encoding, row_encoding] = in.fixed<std::array<uint8_t, 4>>();
  if (version != 1 || count_encoding != kUnsigned4 || row_encoding != (kFromIndex | kSigned4) ||
      !in.pointer(start_encoding)) {
    return nullptr;
  }
  const auto count = in.fixed<uint32_t>();
  const std::span rows(pointer_to<const Row>(in.place()), count);
  const auto after = std::ranges::upper_bound(rows, static_cast<int64_t>(code - address_of(index)), {}, &Row::code);
  return after == rows.begin() ? nullptr : static_cast<const char*>(index) + after[-1].entry;
}

FrameRule frame_rule_at(const void* entry, uintptr_t code) {
  return entry == nullptr ? FrameRule{} : work_out_rule(entry, code).value_or(FrameRule{});
}

}  // namespace arena::os

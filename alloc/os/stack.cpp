#include "os/stack.hpp"

#include <algorithm>
#include <array>

#include "os/atomic.hpp"
#include "os/build_id.hpp"
#include "os/keep_errno.hpp"
#include "os/modules.hpp"
#include "os/signals.hpp"
#include "os/stack_rules.hpp"
#include "os/symbols.hpp"

// libgcc's look-up in the unwind tables. It serves a static program, which the linker gives no index of them.
extern "C" [[gnu::weak, gnu::visibility("default")]] const void* _Unwind_Find_FDE(void* code, void* bases);

namespace arena::os {
namespace {

// glibc's struct dl_find_object. A reference to its function would keep us from loading where glibc is older.
struct FoundModule {
  uint64_t flags;
  uintptr_t start;
  uintptr_t end;
  const struct link_map* link_map;
  const void* unwind_index;
  std::array<uint64_t, 7> reserved;
};
using FindModule = int (*)(uintptr_t code, FoundModule* found);
constinit FindModule find_module_without_lock = nullptr;  // written only at the start

// What tells a module from another that was at its place before, or 0. Its first page has the headers and the notes.
uint64_t identity_of(const FoundModule& module) {
  if (*module.link_map->l_name == '\0') return 1;  // the program, which stays
  const Range page{module.start, 4 * kKiB};
  const auto& header = *pointer_to<const Elf64_Ehdr>(page.start);
  const Range table{page.start + header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)};
  if (!std::equal(ELFMAG, &ELFMAG[SELFMAG], header.e_ident) || page.overlap(table).bytes != table.bytes) return 0;
  uint64_t identity = 0;
  for (const Elf64_Phdr& segment : std::span(pointer_to<const Elf64_Phdr>(table.start), header.e_phnum)) {
    for (const uint8_t byte : build_id_in(segment, page)) identity = mix(identity, byte);
  }
  return identity;
}

// The rules that were worked out last. The tables are seldom in the processor's cache, so reading them is most of a
// sample's cost. More would spare a program with many call sites some work, and touch more pages in every other.
constexpr unsigned kKnownRuleBits = 10;
using RuleWords = std::array<uint64_t, 2>;

// Threads write these at once. A mix of two has a wrong seal.
struct KnownRule {
  std::array<Relaxed<uint64_t>, 2> words;
  Relaxed<uint64_t> seal;
};
constinit std::array<KnownRule, bit(kKnownRuleBits)> known_rules{};

// For the frames of one stack, most of which are in the module of the one before.
class RuleFinder {
 public:
  FrameRule rule_at(uintptr_t code) {
    if (!module_.contains(code) && !find_module(code)) return {};
    if (identity_ == 0) return frame_rule_at(entry_for(code), code);

    const uint64_t key = mix(identity_, code);
    const auto seal_of = [&](const RuleWords& words) { return mix(mix(key, words[0]), words[1]); };
    KnownRule& known = known_rules[key >> (kWordBits - kKnownRuleBits)];
    RuleWords words{known.words[0], known.words[1]};
    if (known.seal != seal_of(words)) {
      words = std::bit_cast<RuleWords>(frame_rule_at(entry_for(code), code));
      known.words[0] = words[0];
      known.words[1] = words[1];
      known.seal = seal_of(words);
    }
    return std::bit_cast<FrameRule>(words);
  }

 private:
  [[nodiscard]] const void* entry_for(uintptr_t code) const {
    if (index_ != nullptr) return search_unwind_index(index_, code);
    std::array<void*, 3> bases;
    const bool may_ask_libgcc = find_module_without_lock == nullptr && _Unwind_Find_FDE != nullptr;
    return may_ask_libgcc ? _Unwind_Find_FDE(pointer_to(code), bases.data()) : nullptr;
  }

  bool find_module(uintptr_t code) {
    if (const FindModule find = find_module_without_lock) {
      FoundModule found;
      if (find(code, &found) != 0) return false;
      module_ = Range::between(found.start, found.end);
      index_ = found.unwind_index;
      identity_ = identity_of(found);
      return true;
    }
    return any_module([&](const Module& module) {
      module_ = {}, index_ = nullptr;
      for (const Module::Segment& segment : module.segments()) {
        const Range range{module.base() + segment.p_vaddr, segment.p_memsz};
        if (segment.p_type == PT_LOAD && range.contains(code)) module_ = range;
        if (segment.p_type == PT_GNU_EH_FRAME) index_ = pointer_to(range.start);
      }
      return !module_.empty();
    });
  }

  Range module_;
  const void* index_ = nullptr;
  uint64_t identity_ = 0;
};

struct Registers {
  uintptr_t code = 0;  // just after an instruction of the function
  uintptr_t stack = 0;
  uintptr_t frame = 0;  // 0 if it is not known
};

[[gnu::always_inline]] inline Registers own_registers() {
  Registers now;
#if defined(__x86_64__)
  asm volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2" : "=r"(now.frame), "=r"(now.stack), "=r"(now.code));
#elif defined(__aarch64__)
  asm volatile("mov %0, x29; mov %1, sp; adr %2, ." : "=r"(now.frame), "=r"(now.stack), "=r"(now.code) : : "x30");
#endif
  return now;
}

// XPACLRI does nothing on a processor that does not sign return addresses.
uintptr_t without_signature(uintptr_t address) {
#if defined(__aarch64__)
  asm("mov x30, %0; hint 7; mov %0, x30" : "+r"(address) : : "x30");
#endif
  return address;
}

// Reads only inside the frame, and only if that is of a size that makes sense: hand-written code may have wrong tables.
bool step_to_caller(Registers& registers, const FrameRule& rule) {
  constexpr size_t kLargestFrame = 8 * kMiB;
  if (rule.base == FrameRule::Base::kUnknown) return false;
  const uintptr_t base = rule.base == FrameRule::Base::kStackPointer ? registers.stack : registers.frame;
  const uintptr_t top = base + static_cast<uintptr_t>(rule.top_from_base);
  const Range frame{registers.stack, top - registers.stack};
  if (frame.bytes > kLargestFrame) return false;

  const auto saved = [&](int32_t from_top) {
    const uintptr_t place = top + static_cast<uintptr_t>(from_top);
    return frame.contains(place) && place % sizeof place == 0 ? *pointer_to<uintptr_t>(place) : 0;
  };
  registers = {without_signature(saved(rule.return_address)), top,
               rule.frame_pointer == FrameRule::kUnchanged ? registers.frame : saved(rule.frame_pointer)};
  return registers.code != 0;
}

[[gnu::noinline]] size_t walk_stack(uintptr_t caller, std::span<uintptr_t> room) {
  RuleFinder finder;
  Registers registers = own_registers();
  size_t depth = 0;
  for (size_t steps = 0; steps < room.size(); ++steps) {
    const uintptr_t call = registers.code - 1;  // which may be the last instruction of its function
    if (!step_to_caller(registers, finder.rule_at(call))) break;
    if (depth != 0 || registers.code == caller) room[depth++] = registers.code;
  }
  return depth;
}

// The loader and libgcc allocate under the locks that a look-up takes. All such code of libgcc's is in one object file,
// which is smaller than 16 KiB.
bool may_hold_a_lock(uintptr_t caller) {
  constexpr size_t kLibgccBytes = 16 * kKiB;
  const auto libgcc = reinterpret_cast<uintptr_t>(_Unwind_Find_FDE);
  return is_in_loader(caller) || Range{libgcc - kLibgccBytes, 2 * kLibgccBytes}.contains(caller);
}

}  // namespace

[[gnu::hot]] bool prepare_to_unwind() {
  find_module_without_lock = reinterpret_cast<FindModule>(find_in_libc("_dl_find_object"));
  return find_module_without_lock != nullptr;
}

std::span<uintptr_t> unwind(uintptr_t caller, std::span<uintptr_t> room) {
  const KeepErrno keep;
  size_t depth = 0;
  if (find_module_without_lock != nullptr) {
    depth = walk_stack(caller, room);
  } else if (!may_hold_a_lock(caller)) {
    const SignalsBlocked blocked;  // a handler may call exit, which takes those locks
    depth = walk_stack(caller, room);
  }
  room[0] = caller;
  return room.first(std::max<size_t>(depth, 1));
}

}  // namespace arena::os

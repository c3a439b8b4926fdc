#include "os/modules.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>

#include "os/memory.hpp"

namespace arena::os {

Module::Module(const dl_phdr_info& loaded)
    : path_(loaded.dlpi_name), base_(loaded.dlpi_addr), segments_(loaded.dlpi_phdr, loaded.dlpi_phnum) {
  const auto dynamic = std::ranges::find(segments_, static_cast<uint32_t>(PT_DYNAMIC), &Segment::p_type);
  if (dynamic == segments_.end()) return;
  Range data;
  Range calls;
  size_t without_symbol = 0;  // the first relocations of data, and most of a large library's
  for (const auto* entry = pointer_to<ElfW(Dyn)>(range_of(*dynamic).start); entry->d_tag != DT_NULL; ++entry) {
    const uintptr_t value = entry->d_un.d_val;
    // glibc has relocated these addresses, where it could write to them; musl has not.
    const uintptr_t address = value < base_ ? base_ + value : value;
    if (entry->d_tag == DT_FLAGS_1) flags_ = value;
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = pointer_to<uint32_t>(address);
    if (entry->d_tag == DT_HASH) sysv_hash_ = pointer_to<uint32_t>(address);
    if (entry->d_tag == DT_SYMTAB) symbols_ = pointer_to<Symbol>(address);
    if (entry->d_tag == DT_VERSYM) versions_ = pointer_to<uint16_t>(address);
    if (entry->d_tag == DT_STRTAB) names_ = pointer_to<char>(address);
    if (entry->d_tag == DT_RELA) data.start = address;
    if (entry->d_tag == DT_RELASZ) data.bytes = value;
    if (entry->d_tag == DT_RELACOUNT) without_symbol = value;
    if (entry->d_tag == DT_JMPREL) calls.start = address;
    if (entry->d_tag == DT_PLTRELSZ) calls.bytes = value;
  }
  data_relocations_ = {pointer_to<Relocation>(data.start) + without_symbol, pointer_to<Relocation>(data.end())};
  call_relocations_ = {pointer_to<Relocation>(calls.start), pointer_to<Relocation>(calls.end())};
}

bool Module::holds(uintptr_t address) const { return protection_at(address) != PROT_NONE; }

bool Module::holds_arena() const {
  static constexpr char kOwnData = 0;
  return holds(address_of(&kOwnData));
}

bool Module::is_never_unloaded() const { return (flags_ & DF_1_NODELETE) != 0 || holds(getauxval(AT_PHDR)); }

// glibc and musl both export this function for SIGRTMIN, and no wrapper has a reason to.
bool Module::is_libc() const { return symbol("__libc_current_sigrtmin") != nullptr; }

int Module::protection_at(uintptr_t address) const {
  int protection = PROT_NONE;
  for (const Segment& segment : segments_) {
    const Range range = range_of(segment);
    if (segment.p_type == PT_GNU_RELRO &&
        Range::between(align_down(range.start, page_size()), align_down(range.end(), page_size())).contains(address)) {
      return PROT_READ;
    }
    if (segment.p_type != PT_LOAD || !range.contains(address)) continue;
    protection = ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                 ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  return protection;
}

// A GNU hash table is four counts, a Bloom filter, the buckets, and for each symbol its hash, whose low bit is replaced
// by whether it is its bucket's last. The older System V table is rare, so only its count of symbols is used.
std::span<Module::Symbol> Module::candidates(const char* name) const {
  if (symbols_ == nullptr || names_ == nullptr) return {};
  if (gnu_hash_ == nullptr) return {symbols_, sysv_hash_ == nullptr ? 0 : sysv_hash_[1]};
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + static_cast<unsigned char>(*letter);

  const uint32_t bucket_count = gnu_hash_[0];
  const uint32_t first_hashed = gnu_hash_[1];
  const uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
  const uint32_t first = bucket_count == 0 ? 0 : buckets[hash % bucket_count];
  if (first == 0 || first < first_hashed) return {};
  uint32_t last = first;
  while ((buckets[bucket_count + last - first_hashed] & 1U) == 0) ++last;
  return {symbols_ + first, symbols_ + last + 1};
}

Module::Symbol* Module::symbol(const char* name) const {
  constexpr uint16_t kNotDefault = 0x8000;
  Symbol* found = nullptr;
  for_each_version(name, [&](Symbol& version) {
    if (versions_ == nullptr || (versions_[&version - symbols_] & kNotDefault) == 0) found = &version;
  });
  return found;
}

// An indirect function's symbol is that of its resolver, which on aarch64 takes the processor's features.
void* Module::find(const char* name) const {
  const Symbol* found = symbol(name);
  if (found == nullptr) return nullptr;
  void* address = pointer_to(base_ + found->st_value);
  if (ELF64_ST_TYPE(found->st_info) != STT_GNU_IFUNC) return address;
  return reinterpret_cast<void* (*)(unsigned long)>(address)(getauxval(AT_HWCAP));
}

}  // namespace arena::os

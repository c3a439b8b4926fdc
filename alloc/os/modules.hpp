// A module is the program or a library, as the dynamic loader has mapped it. Nothing here allocates.
#pragma once

#include <link.h>

#include <cstring>
#include <span>

#include "base/range.hpp"

namespace arena::os {

class Module {
 public:
  using Symbol = ElfW(Sym);
  using Segment = ElfW(Phdr);
  using Relocation = ElfW(Rela);

  explicit Module(const dl_phdr_info& loaded);

  [[nodiscard]] const char* path() const { return path_; }
  [[nodiscard]] uintptr_t base() const { return base_; }
  [[nodiscard]] std::span<const Segment> segments() const { return segments_; }
  [[nodiscard]] bool holds(uintptr_t address) const;
  [[nodiscard]] bool holds_arena() const;
  [[nodiscard]] bool is_never_unloaded() const;

  // Before glibc 2.34, libpthread too.
  [[nodiscard]] bool is_libc() const;

  // The PROT_ flags that the loader has left on the page of `address`.
  [[nodiscard]] int protection_at(uintptr_t address) const;

  // The default version of an exported symbol, and its address as dlsym would give it. Null if there is none.
  [[nodiscard]] Symbol* symbol(const char* name) const;
  [[nodiscard]] void* find(const char* name) const;

  template <typename Visit>
  void for_each_version(const char* name, Visit visit) const {
    for (Symbol& candidate : candidates(name)) {
      if (candidate.st_shndx != SHN_UNDEF && std::strcmp(names_ + candidate.st_name, name) == 0) visit(candidate);
    }
  }

  // Visits each aligned word that the loader fills with a symbol's address.
  template <typename Visit>
  void for_each_reference(Visit visit) const {
    for (const std::span<const Relocation> table : {data_relocations_, call_relocations_}) {
      for (const Relocation& relocation : table) {
        const uintptr_t place = base_ + relocation.r_offset;
        if (ELF64_R_SYM(relocation.r_info) != 0 && place % sizeof(void*) == 0) visit(*pointer_to<void*>(place));
      }
    }
  }

 private:
  [[nodiscard]] Range range_of(const Segment& segment) const { return {base_ + segment.p_vaddr, segment.p_memsz}; }
  [[nodiscard]] std::span<Symbol> candidates(const char* name) const;

  const char* path_;
  uintptr_t base_;
  std::span<const Segment> segments_;
  uint64_t flags_ = 0;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  Symbol* symbols_ = nullptr;
  const uint16_t* versions_ = nullptr;
  const char* names_ = nullptr;
  std::span<const Relocation> data_relocations_;
  std::span<const Relocation> call_relocations_;
};

// Visits the modules in the order of their loading, until `is_wanted` is true. For those that were loaded at the start,
// that is the order in which the loader searches them. It holds a lock of the loader's meanwhile.
template <typename Predicate>
bool any_module(Predicate is_wanted) {
  const auto ask = [](dl_phdr_info* loaded, size_t /*size*/, void* predicate) {
    return (*static_cast<Predicate*>(predicate))(Module(*loaded)) ? 1 : 0;
  };
  return dl_iterate_phdr(ask, &is_wanted) != 0;
}

template <typename Visit>
void for_each_module(Visit visit) {
  any_module([&](const Module& module) { return visit(module), false; });
}

}  // namespace arena::os

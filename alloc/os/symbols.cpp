#include "os/symbols.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

#include "base/range.hpp"
#include "os/keep_errno.hpp"

namespace arena::os {
namespace {

class SymbolTable {
 public:
  explicit SymbolTable(const dl_phdr_info& library) : base_(library.dlpi_addr) {
    for (size_t i = 0; i < library.dlpi_phnum; ++i) {
      if (library.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      for (const auto* entry = pointer_to<ElfW(Dyn)>(base_ + library.dlpi_phdr[i].p_vaddr); entry->d_tag != DT_NULL;
           ++entry) {
        // glibc has relocated these addresses, where it could write to them; musl has not.
        const uintptr_t address = entry->d_un.d_ptr < base_ ? base_ + entry->d_un.d_ptr : entry->d_un.d_ptr;
        if (entry->d_tag == DT_GNU_HASH) hash_ = pointer_to<uint32_t>(address);
        if (entry->d_tag == DT_SYMTAB) symbols_ = pointer_to<ElfW(Sym)>(address);
        if (entry->d_tag == DT_VERSYM) versions_ = pointer_to<uint16_t>(address);
        if (entry->d_tag == DT_STRTAB) names_ = pointer_to<char>(address);
      }
    }
  }

  // A GNU hash table is four counts, a Bloom filter, the buckets, and for each symbol its hash, whose low bit is
  // replaced by whether it is its bucket's last.
  [[nodiscard]] void* find(const char* name) const {
    if (hash_ == nullptr || symbols_ == nullptr || names_ == nullptr || hash_[0] == 0) return nullptr;
    uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + static_cast<unsigned char>(*letter);

    const uint32_t bucket_count = hash_[0];
    const uint32_t first_hashed = hash_[1];
    const uint32_t* buckets = hash_ + 4 + hash_[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    for (uint32_t index = buckets[hash % bucket_count]; index != 0 && index >= first_hashed; ++index) {
      const ElfW(Sym)& symbol = symbols_[index];
      if (symbol.st_shndx != SHN_UNDEF && !is_old_version(index) && std::strcmp(names_ + symbol.st_name, name) == 0) {
        return pointer_to(base_ + symbol.st_value);
      }
      if ((buckets[bucket_count + index - first_hashed] & 1U) != 0) break;
    }
    return nullptr;
  }

 private:
  [[nodiscard]] bool is_old_version(uint32_t index) const {
    return versions_ != nullptr && versions_[index] >> 15 != 0;
  }

  uintptr_t base_;
  const uint32_t* hash_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const uint16_t* versions_ = nullptr;
  const char* names_ = nullptr;
};

struct Search {
  const char* name;
  void* found;
};

int search_library(dl_phdr_info* library, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  const SymbolTable table(*library);
  if (table.find("__cxa_throw") != nullptr || table.find("_ZSt17__throw_bad_allocv") != nullptr) {
    search.found = table.find(search.name);
  }
  return search.found != nullptr ? 1 : 0;
}

int search_unwinder(dl_phdr_info* library, size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  const SymbolTable table(*library);
  if (table.find("_Unwind_Backtrace") != nullptr) search.found = table.find(search.name);
  return search.found != nullptr ? 1 : 0;
}

bool holds(const dl_phdr_info& library, uintptr_t address) {
  return std::any_of(library.dlpi_phdr, library.dlpi_phdr + library.dlpi_phnum, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && Range{library.dlpi_addr + segment.p_vaddr, segment.p_memsz}.contains(address);
  });
}

struct NextSearch : Search {
  bool is_past_us = false;
};

int search_next(dl_phdr_info* library, size_t /*size*/, void* data) {
  auto& search = *static_cast<NextSearch*>(data);
  if (holds(*library, reinterpret_cast<uintptr_t>(&search_next))) return search.is_past_us = true, 0;
  void* found = SymbolTable(*library).find(search.name);
  if (found != nullptr) search.found = found;
  return found != nullptr && search.is_past_us ? 1 : 0;
}

}  // namespace

void* find_next_definition(const char* name) {
  NextSearch search{{name, nullptr}};
  dl_iterate_phdr(search_next, &search);
  return search.found;
}

void* find_in_unwinder(const char* name) {
  Search search{name, nullptr};
  dl_iterate_phdr(search_unwinder, &search);
  return search.found;
}

void* find_function(const char* name) {
  Search search{name, nullptr};
  dl_iterate_phdr(search_library, &search);
  return search.found;
}

size_t thread_local_bytes() {
  size_t bytes = 0;
  const auto add = [](dl_phdr_info* library, size_t /*size*/, void* sum) {
    for (size_t i = 0; i < library->dlpi_phnum; ++i) {
      const ElfW(Phdr)& segment = library->dlpi_phdr[i];
      if (segment.p_type == PT_TLS) *static_cast<size_t*>(sum) += segment.p_memsz + segment.p_align;
    }
    return 0;
  };
  dl_iterate_phdr(add, &bytes);
  return bytes;
}

bool is_in_loader(uintptr_t code) {
  const KeepErrno keep;
  const uintptr_t base = getauxval(AT_BASE);
  if (base == 0) return false;
  const auto* file = pointer_to<const ElfW(Ehdr)>(base);
  const auto* segments = pointer_to<const ElfW(Phdr)>(base + file->e_phoff);
  for (size_t i = 0; i < file->e_phnum; ++i) {
    const Range segment{base + segments[i].p_vaddr, segments[i].p_memsz};
    if (segments[i].p_type == PT_LOAD && segment.contains(code)) return true;
  }
  return false;
}

}  // namespace arena::os

#include "os/redirect.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "os/keep_errno.hpp"
#include "os/memory.hpp"
#include "os/modules.hpp"

namespace arena::os {
namespace {

// `range` lies in one segment. Its pages stay executable if they are, since they may hold code too.
template <typename Write>
bool write_to(const Module& module, Range range, Write write) {
  if (range.empty()) return true;
  const KeepErrno keep;
  const int protection = module.protection_at(range.start);
  const bool is_read_only = (protection & PROT_WRITE) == 0;
  const Range pages = range.outer(page_size());
  if (is_read_only && mprotect(pointer_to(pages.start), pages.bytes, protection | PROT_WRITE) != 0) return false;
  write();
  if (is_read_only) mprotect(pointer_to(pages.start), pages.bytes, protection);
  return true;
}

template <typename Visit>
void for_each_entry(const Module& libc, std::span<const Redirection> redirections, Visit visit) {
  for (const Redirection& redirection : redirections) {
    if (redirection.target == nullptr) continue;
    const Module::Symbol* current = libc.symbol(redirection.name);
    const uintptr_t value = current == nullptr ? 0 : current->st_value;
    libc.for_each_version(redirection.name, [&](Module::Symbol& entry) {
      if (current == nullptr || entry.st_value == value) visit(entry, redirection.target);
    });
  }
}

// One mprotect for all entries, so that either all of them change or none does.
bool redirect_entries(const Module& libc, std::span<const Redirection> redirections) {
  uintptr_t start = UINTPTR_MAX;
  uintptr_t end = 0;
  for_each_entry(libc, redirections, [&](const Module::Symbol& entry, void* /*target*/) {
    start = std::min(start, address_of(&entry));
    end = std::max(end, address_of(&entry + 1));
  });
  return write_to(libc, Range::between(start, end), [&] {
    for_each_entry(libc, redirections, [&](Module::Symbol& entry, void* target) {
      entry.st_info = static_cast<unsigned char>(ELF64_ST_INFO(ELF64_ST_BIND(entry.st_info), STT_FUNC));
      entry.st_value = address_of(target) - libc.base();  // may wrap around, as the loader's sum then does
    });
  });
}

}  // namespace

bool redirect_libc(std::span<const Redirection> redirections) {
  bool is_past_arena = false;
  bool has_redirected = false;
  any_module([&](const Module& module) {
    if (module.holds_arena()) return is_past_arena = true, false;
    if (!module.is_libc()) return false;
    has_redirected = is_past_arena && redirect_entries(module, redirections);
    return !has_redirected;
  });
  return has_redirected;
}

void rebind(std::span<const Rebinding> rebindings) {
  for_each_module([&](const Module& module) {
    module.for_each_reference([&](void*& reference) {
      const auto match = std::ranges::find(rebindings, reference, &Rebinding::from);
      if (reference == nullptr || match == rebindings.end()) return;
      write_to(module, {address_of(&reference), sizeof reference}, [&] { reference = match->to; });
    });
  });
}

}  // namespace arena::os

#include "os/symbols.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "os/keep_errno.hpp"
#include "os/modules.hpp"

namespace arena::os {
namespace {

template <typename Predicate>
void* find_in_first(const char* name, Predicate qualifies) {
  void* found = nullptr;
  any_module([&](const Module& module) { return qualifies(module) && (found = module.find(name)) != nullptr; });
  return found;
}

}  // namespace

void* find_in_cxx_runtime(const char* name) {
  return find_in_first(name, [](const Module& module) {
    return module.symbol("__cxa_throw") != nullptr || module.symbol("_ZSt17__throw_bad_allocv") != nullptr;
  });
}

void* find_in_libc(const char* name) {
  return find_in_first(name, [](const Module& module) { return module.is_libc(); });
}

void find_definitions(Among among, std::span<const char* const> names, std::span<Definition> found) {
  bool is_past_arena = false;
  for_each_module([&](const Module& module) {
    const bool is_own = module.holds_arena();
    const bool is_libc = module.is_libc();
    const bool is_searched = among == Among::kOwnExports ? is_own : is_libc || (among == Among::kNext && is_past_arena);
    is_past_arena = is_past_arena || is_own;
    for (size_t i = 0; is_searched && i < names.size(); ++i) {
      if (found[i].address == nullptr) found[i] = {module.find(names[i]), is_libc};
    }
  });
}

// A reference to dlopen would need libdl before glibc 2.34, and make the linker warn in a static program. A wrapper
// of dlopen is skipped by asking for dlinfo too.
void stay_loaded() {
  const KeepErrno keep;
  const char* path = nullptr;
  any_module([&](const Module& module) {
    if (!module.holds_arena()) return false;
    if (!module.is_never_unloaded()) path = module.path();
    return true;
  });
  if (path == nullptr) return;
  const auto open = reinterpret_cast<decltype(&dlopen)>(
      find_in_first("dlopen", [](const Module& module) { return module.symbol("dlinfo") != nullptr; }));
  if (open != nullptr) open(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

size_t thread_local_bytes() {
  size_t bytes = 0;
  for_each_module([&](const Module& module) {
    for (const Module::Segment& segment : module.segments()) {
      if (segment.p_type == PT_TLS) bytes += segment.p_memsz + segment.p_align;
    }
  });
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

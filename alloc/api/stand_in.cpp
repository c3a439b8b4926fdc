// Makes a look-up in libc itself find arena's functions, so that the process has one malloc however it is looked up.
#include "api/start.hpp"
#include "api/wrapped.hpp"
#include "front/lifecycle.hpp"
#include "os/redirect.hpp"

#ifdef ARENA_LINKED_IN
#define ARENA_DECLARE(function) extern "C" decltype(function) ARENA_WRAPPER(function);
ARENA_FOR_EACH_WRAPPED(ARENA_DECLARE)
#endif

namespace arena {
namespace {

// All that take a block or concern the heap, and that some libc has too.
// clang-format off
constexpr std::array kMallocFamily{
    "free", "malloc", "calloc", "realloc", "reallocarray", "free_sized", "free_aligned_sized",
    "posix_memalign", "aligned_alloc", "memalign", "valloc", "pvalloc",
    "malloc_usable_size", "malloc_trim", "mallopt", "mallinfo", "mallinfo2", "malloc_stats", "malloc_info",
    "__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_free", "__libc_memalign", "__libc_valloc",
    "__libc_pvalloc", "__libc_mallopt", "__libc_mallinfo"};
// clang-format on

using MallocFamily = std::array<os::Definition, kMallocFamily.size()>;
using Wrappers = std::array<os::Definition, wrapped::kNames.size()>;

// Our own definitions and not those that the loader prefers, which may be wrappers that look up libc's.
MallocFamily own_malloc_family() {
  MallocFamily own;
#ifndef ARENA_WITHOUT_MALLOC
  os::find_definitions(os::Among::kOwnExports, kMallocFamily, own);
#endif
  return own;
}

Wrappers own_wrappers() {
#ifdef ARENA_LINKED_IN
#define ARENA_DEFINITION_OF(function) os::Definition{reinterpret_cast<void*>(ARENA_WRAPPER(function))},
  return {ARENA_FOR_EACH_WRAPPED(ARENA_DEFINITION_OF)};
#else
  Wrappers own;
  os::find_definitions(os::Among::kOwnExports, wrapped::kNames, own);
  return own;
#endif
}

}  // namespace

constinit const bool api::stands_in_for_libc = true;

void lifecycle::stand_in_for_libc() {
  std::array<os::Redirection, kMallocFamily.size() + 1 + wrapped::kNames.size()> redirections;
  auto* added = redirections.data();
  const MallocFamily family = own_malloc_family();
  for (size_t i = 0; i < family.size(); ++i) *added++ = {kMallocFamily[i], family[i].address};
  *added++ = {"cfree", family.front().address};  // glibc has only an old version, so a program exports none

  const Wrappers wrappers = own_wrappers();
  std::array<os::Rebinding, wrapped::kNames.size()> rebindings;
  for (size_t i = 0; i < wrapped::kNames.size(); ++i) {
    const auto [next, is_libcs] = wrapped::next(i);
    if (!is_libcs) continue;  // another library's wrapper comes after ours, and must find libc's own function
    rebindings[i] = {next, wrappers[i].address};
    *added++ = {wrapped::kNames[i], wrappers[i].address};
  }
  if (os::redirect_libc(redirections) && wrapped::kHavePrivateNames) os::rebind(rebindings);
}

}  // namespace arena

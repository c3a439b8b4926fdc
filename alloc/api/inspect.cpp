// Exported functions that look inside the heap, and the reports at exit.
#include "api/inspect.hpp"

#include <pthread.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "api/calls.hpp"
#include "api/checked.hpp"
#include "api/requests.hpp"
#include "front/thread.hpp"
#include "os/files.hpp"
#include "os/keep_errno.hpp"
#include "os/modules.hpp"
#include "os/process.hpp"
#include "os/report.hpp"
#include "os/stack.hpp"
#include "profile/dumps.hpp"
#include "profile/profile.hpp"
#include "profile/sites.hpp"
#include "settings/settings.hpp"
#include "stats/record.hpp"
#include "stats/reports.hpp"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global
using stats::Depth;
using Format = void (*)(Output&, const stats::Census&);

// Blocks in quarantine would count as live.
stats::Census look(Depth depth) {
  if constexpr (api::kChecked) checked::release_quarantine();
  return stats::take_census(depth);
}

[[maybe_unused]] stats::MallInfo<size_t> read_counters() {
  if constexpr (api::kChecked) checked::release_quarantine();
  return stats::mall_info();
}

size_t print_to_memory(Format format, char* text, size_t size) {
  Output out({text, subtract_or_zero(size, 1)});
  format(out, look(Depth::kPages));
  if (size != 0) text[out.held().size()] = '\0';
  return out.total();
}

// glibc's are no cancellation points, and fwrite may be one.
[[maybe_unused]] void print_to_stream(Format format, FILE* stream) {
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  std::array<char, 2 * kKiB> buffer;
  const auto drain = [](void* target, std::string_view bytes) {
    return std::fwrite(bytes.data(), 1, bytes.size(), static_cast<FILE*>(target)) == bytes.size();
  };
  Output out(buffer, drain, stream);
  format(out, look(Depth::kBlocks));
  out.flush();
  pthread_setcancelstate(cancel_state, nullptr);
}

void print_at_exit() {
  if (this_thread.is_inside) return warn({"no statistics: exit was called in the middle of an allocation"});
  const os::KeepErrno keep;
  static constinit std::array<char, 16 * kKiB> buffer{};  // for one write, so that processes' reports do not mix
  Output out(buffer, [](void*, std::string_view bytes) { return os::write_all(os::kStandardError, bytes); });
  const stats::Census census = look(Depth::kPages);
  (settings.stats == StatsFormat::kJson ? stats::write_json : stats::write_summary)(out, census);
  if (settings.stats != StatsFormat::kJson && census.totals.peak_live_bytes == 0) {
    out << "  next to nothing was ever live: the program takes few blocks from malloc, or has a heap of its own\n";
  }
  out.flush();
}

// At the start, since in a fork's child the loader's lock may be held for good.
void warn_of_another_malloc() {
  os::any_module([](const os::Module& module) {
    if (module.holds_arena()) return true;
    if (module.symbol("malloc") == nullptr) return false;
    const char* owner = *module.path() == '\0' ? "the program" : module.path();
    warn({owner, " has a malloc of its own, which comes first: the statistics leave out its blocks"});
    return true;
  });
}

// Where we are linked in statically, the priority puts this after the program's own destructors.
[[gnu::destructor(101)]] void finish() {
  if (settings.stats == StatsFormat::kOff && !profile::is_own) return;
  os::restore_standard_error();
  if (settings.stats != StatsFormat::kOff) print_at_exit();
  profile::finish();
}

}  // namespace

extern "C" ARENA_API stats::Record arena_record;
constexpr stats::Door kDoor{&requests::bell, requests::mailboxes.data()};
constinit stats::Record arena_record{.ledger = &profile::ledger, .door = kDoor, .door_again = kDoor};

[[gnu::hot]] void arena::inspect::start() {
  arena_record.sampling_blocks_signals = !os::prepare_to_unwind();
  arena_record.magic = stats::Record::kMagic;
  if (settings.stats == StatsFormat::kOff && settings.profile.empty()) return;
  os::keep_standard_error();
  if (settings.stats != StatsFormat::kOff) os::hold_standard_error();
  if (settings.stats == StatsFormat::kText) warn_of_another_malloc();
  if (!profile::follow_settings()) warn({"no memory for a heap profile"});
}

// As large as glibc's structs. This also completes the types, which clang needs of a C function's result.
static_assert(sizeof(stats::MallInfo<size_t>) == 10 * sizeof(size_t) &&
              sizeof(stats::MallInfo<int>) == 10 * sizeof(int));

extern "C" {

size_t arena_stats_read(arena_stats* stats, size_t size) {
  const size_t known = std::min(size, sizeof *stats);
  const arena_stats totals = look(Depth::kPages).totals;
  if (size != 0) std::memcpy(std::memset(stats, 0, size), &totals, known);
  return known;
}

size_t arena_stats_text(char* text, size_t size) { return print_to_memory(stats::write_summary, text, size); }

size_t arena_stats_json(char* text, size_t size) { return print_to_memory(stats::write_json, text, size); }

int arena_profile_write(const char* path) {
  const int error = !profile::is_own ? ENOTSUP : path == nullptr ? profile::write_own_file() : profile::write_to(path);
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

#ifndef ARENA_WITHOUT_MALLOC  // as in the Rust crate, where libc keeps its own
ARENA_API stats::MallInfo<size_t> mallinfo2() { return read_counters(); }

// Values past 2 GiB wrap around, as glibc's do.
ARENA_API stats::MallInfo<int> mallinfo() {
  const auto wide = std::bit_cast<std::array<size_t, 10>>(read_counters());
  std::array<int, wide.size()> narrow{};
  std::ranges::transform(wide, narrow.begin(), [](size_t value) { return static_cast<int>(value); });
  return std::bit_cast<stats::MallInfo<int>>(narrow);
}

ARENA_API stats::MallInfo<int> __libc_mallinfo() __attribute__((alias("mallinfo")));

ARENA_API void malloc_stats() { print_to_stream(stats::write_malloc_stats, stderr); }

// glibc's result for other options is EINVAL itself, though its manual page says -1.
ARENA_API int malloc_info(int options, FILE* stream) {
  if (options != 0) return EINVAL;
  print_to_stream(stats::write_malloc_info, stream);
  return 0;
}
#endif

}  // extern "C"

// What each of mallctl's names means here. The names are those that Redis, BIND, ClickHouse, DuckDB and their like use.
//
// There is one heap, which is arena 0. The arenas and caches that a program creates are numbers with nothing behind
// them: what it allocates "in" one comes from the heap, and counts there.
#include "compat/controls.hpp"

#include <sys/types.h>

#include <atomic>
#include <cstdio>

#include "api/extras.hpp"
#include "compat/epoch.hpp"
#include "include/arena.h"

namespace arena::compat {
namespace {

constexpr size_t kAllArenas = 4096;   // MALLCTL_ARENAS_ALL
constexpr size_t kMostArenas = 4095;  // what the flags of mallocx have room for
constexpr ssize_t kNever = -1;

struct DecayTimes {
  std::atomic<ssize_t> dirty_ms;
  std::atomic<ssize_t> muzzy_ms;
};

struct CreatedArena {
  std::atomic<bool> exists;
  DecayTimes decay;
};

// The "opt." names: the settings at the start, which no later change alters.
struct Options {
  ssize_t dirty_decay_ms;
  bool background_thread;
};

constinit Options options{};
constinit DecayTimes decay_of_new_arenas{};
constinit std::array<CreatedArena, kMostArenas> arenas{};
constinit std::atomic<unsigned> most_created{0};
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned arena_of_thread = 0;

unsigned arena_count() { return most_created + 1; }

// Before MALLCTL_ARENAS_ALL, the count stood for all. Redis still says it that way.
bool means_heap(size_t number) { return number == 0 || number == kAllArenas || number == arena_count(); }

bool exists(size_t number) { return means_heap(number) || (number < kMostArenas && arenas[number].exists); }

// ---- Arenas and caches ----

ssize_t return_delay() {
  const std::optional<uint64_t> delay = extras::return_delay_ms();
  return delay ? static_cast<ssize_t>(*delay) : kNever;
}

// This runs after api::start(), which has a priority and reads the settings.
[[gnu::constructor]] void note_options() {
  options = {.dirty_decay_ms = return_delay(), .background_thread = extras::always_has_helper()};
  decay_of_new_arenas.dirty_ms = options.dirty_decay_ms;
}

// False if it exists already.
bool initialize_arena(unsigned number) {
  if (arenas[number].exists.exchange(true)) return false;
  arenas[number].decay.dirty_ms = decay_of_new_arenas.dirty_ms.load();
  arenas[number].decay.muzzy_ms = decay_of_new_arenas.muzzy_ms.load();
  return true;
}

int create_arena(const Call& call) {
  if (call.writes()) return EFAULT;  // the program's own hooks for getting memory, which it could not do without
  if (const int error = call.require_room_for<unsigned>()) return error;
  for (unsigned number = 1; number < kMostArenas; ++number) {
    if (!initialize_arena(number)) continue;
    for (unsigned most = most_created; most < number && !most_created.compare_exchange_weak(most, number);) continue;
    return call.give(number);
  }
  return EAGAIN;
}

int destroy_arena(const Call& call) {
  const size_t number = call.numbers[0];
  if (means_heap(number) || !exists(number)) return EFAULT;
  return call.command([number] { arenas[number].exists = false; });
}

int thread_arena(const Call& call) {
  return call.read_write(arena_of_thread, [](unsigned number) {
    if (number >= arena_count()) return EFAULT;
    if (number != 0) initialize_arena(number);
    arena_of_thread = number;
    return 0;
  });
}

int create_cache(const Call& call) {
  const int error = call.writes() ? EPERM : call.require_room_for<unsigned>();
  return error != 0 ? error : call.give(0U);
}

int flush(const Call& call) { return call.command(extras::flush_thread_cache); }

int flush_numbered_cache(const Call& call) {
  return call.write_only<unsigned>([](unsigned /*cache*/) {
    extras::flush_thread_cache();
    return 0;
  });
}

// The cache cannot be switched off, and says so.
int cache_is_enabled(const Call& call) {
  return call.read_write(true, [](bool enabled) {
    if (!enabled) extras::flush_thread_cache();
    return 0;
  });
}

// ---- Returning memory ----

int set_return_delay(ssize_t milliseconds) {
  constexpr ssize_t kLongest = ssize_t{24} * 3600 * 1000;
  if (milliseconds < kNever) return EFAULT;
  std::array<char, 24> text{"never"};
  if (milliseconds != kNever) std::snprintf(text.data(), text.size(), "%zdms", std::min(milliseconds, kLongest));
  if (arena_set("ARENA_RETURN_DELAY", text.data()) != 0) return EFAULT;
  if (milliseconds != kNever) arena_trim();  // a new decay time counts all dirty pages as decayed
  return 0;
}

// For pages of which there are none, any time holds.
int remembered_decay(const Call& call, std::atomic<ssize_t>& decay) {
  return call.read_write(decay.load(), [&decay](ssize_t milliseconds) {
    if (milliseconds < kNever) return EFAULT;
    decay = milliseconds;
    return 0;
  });
}

int dirty_decay(const Call& call) {
  const size_t number = call.numbers[0];
  if (means_heap(number)) return call.read_write(return_delay(), set_return_delay);
  return exists(number) ? remembered_decay(call, arenas[number].decay.dirty_ms) : EFAULT;
}

// Muzzy pages are those given back with MADV_FREE, which arena never uses.
int muzzy_decay(const Call& call) {
  const size_t number = call.numbers[0];
  return exists(number) ? remembered_decay(call, arenas[means_heap(number) ? 0 : number].decay.muzzy_ms) : EFAULT;
}

int background_thread(const Call& call) {
  return call.read_write(extras::always_has_helper(),
                         [](bool always) { return extras::set_always_has_helper(always) ? 0 : EFAULT; });
}

// ---- Statistics ----

int advance_epoch(const Call& call) {
  if (call.writes() && call.new_size != sizeof(uint64_t)) return EINVAL;
  if (call.writes()) epoch::advance();
  return call.give(epoch::number());
}

int of_arena(const Call& call, size_t figure) {
  return exists(call.numbers[0]) ? call.read_only(means_heap(call.numbers[0]) ? figure : 0) : ENOENT;
}

template <epoch::Figure figure>
int bytes(const Call& call) {
  return of_arena(call, epoch::bytes(figure));
}

template <epoch::Figure figure>
int pages(const Call& call) {
  return of_arena(call, epoch::bytes(figure) / os::page_size());
}

template <auto value>
int constant(const Call& call) {
  return call.read_only(value);
}

// ---- The heap profile ----

bool profile_is_armed() { return arena_get("ARENA_PROFILE", nullptr, 0) > 0; }

int profile_is_active(const Call& call) {
  std::array<char, 8> text{};
  arena_get("ARENA_PROFILE_ACTIVE", text.data(), text.size());
  return call.read_write(profile_is_armed() && std::string_view(text.data()) == "on", [](bool active) {
    if (!profile_is_armed()) return active ? ENOENT : 0;
    return arena_set("ARENA_PROFILE_ACTIVE", active ? "on" : "off") == 0 ? 0 : EFAULT;
  });
}

int dump_profile(const Call& call) {
  if (!profile_is_armed()) return ENOENT;
  const auto dump = [](const char* path) { return arena_profile_write(path) == 0 ? 0 : EFAULT; };
  return call.writes() ? call.write_only<const char*>(dump) : dump(nullptr);
}

constexpr auto kControls = std::to_array<Control>({
    {"epoch", advance_epoch},
    {"stats.allocated", bytes<epoch::kAllocated>},
    {"stats.active", bytes<epoch::kActive>},
    {"stats.resident", bytes<epoch::kResident>},
    {"stats.mapped", bytes<epoch::kResident>},
    {"stats.metadata", bytes<epoch::kMetadata>},
    {"stats.retained", bytes<epoch::kRetained>},
    {"stats.arenas.<arena>.resident", bytes<epoch::kResident>},
    {"stats.arenas.<arena>.mapped", bytes<epoch::kResident>},
    {"stats.arenas.<arena>.retained", bytes<epoch::kRetained>},
    {"stats.arenas.<arena>.base", bytes<epoch::kMetadata>},
    {"stats.arenas.<arena>.small.allocated", bytes<epoch::kSmall>},
    {"stats.arenas.<arena>.large.allocated", bytes<epoch::kLarge>},
    {"stats.arenas.<arena>.pactive", pages<epoch::kActive>},
    {"stats.arenas.<arena>.pdirty", pages<epoch::kDirty>},
    {"stats.arenas.<arena>.pmuzzy", constant<size_t{0}>},
    {"stats.arenas.<arena>.bins.<class>.curregs",
     [](const Call& call) { return of_arena(call, epoch::live_blocks(call.numbers[1])); }},
    {"stats.arenas.<arena>.bins.<class>.curslabs",
     [](const Call& call) { return of_arena(call, epoch::slabs(call.numbers[1])); }},

    {"arenas.narenas", [](const Call& call) { return call.read_only(arena_count()); }},
    {"arenas.create", create_arena},
    {"arenas.dirty_decay_ms", [](const Call& call) { return remembered_decay(call, decay_of_new_arenas.dirty_ms); }},
    {"arenas.muzzy_decay_ms", [](const Call& call) { return remembered_decay(call, decay_of_new_arenas.muzzy_ms); }},
    {"arenas.page", [](const Call& call) { return call.read_only(os::page_size()); }},
    {"arenas.quantum", constant<kBlockAlignment>},
    {"arenas.nbins", constant<unsigned{kSizes}>},
    {"arenas.bin.<class>.size",
     [](const Call& call) { return call.read_only(extras::block_bytes_of_class(call.numbers[0])); }},
    {"arenas.bin.<class>.nregs",
     [](const Call& call) {
       return call.read_only(static_cast<uint32_t>(extras::blocks_in_usual_slab(call.numbers[0])));
     }},

    {"arena.<arena>.purge", [](const Call& call) { return call.command(arena_trim); }},
    {"arena.<arena>.decay", [](const Call& call) { return call.command(extras::return_what_is_due); }},
    {"arena.<arena>.dirty_decay_ms", dirty_decay},
    {"arena.<arena>.muzzy_decay_ms", muzzy_decay},
    {"arena.<arena>.initialized", [](const Call& call) { return call.read_only(exists(call.numbers[0])); }},
    {"arena.<arena>.destroy", destroy_arena},
    {"background_thread", background_thread},

    {"thread.arena", thread_arena},
    {"thread.idle", flush},
    {"thread.tcache.flush", flush},
    {"thread.tcache.enabled", cache_is_enabled},
    {"tcache.create", create_cache},
    {"tcache.flush", flush_numbered_cache},
    {"tcache.destroy", flush_numbered_cache},

    {"prof.active", profile_is_active},
    {"prof.dump", dump_profile},

    {"version", [](const Call& call) { return call.read_only<const char*>("5.3.0-0-arena-" ARENA_VERSION_TEXT); }},
    {"config.stats", constant<true>},
    {"config.prof", constant<true>},
    {"config.debug", constant<false>},
    {"opt.prof", [](const Call& call) { return call.read_only(profile_is_armed()); }},
    {"opt.tcache", constant<true>},
    {"opt.narenas", constant<1U>},
    {"opt.background_thread", [](const Call& call) { return call.read_only(options.background_thread); }},
    {"opt.dirty_decay_ms", [](const Call& call) { return call.read_only(options.dirty_decay_ms); }},
    {"opt.muzzy_decay_ms", constant<ssize_t{0}>},
});

}  // namespace

std::span<const Control> controls() { return kControls; }

bool is_in_range(std::string_view placeholder, size_t number) {
  return placeholder == "<class>" ? number < kSizes : number <= arena_count() || number == kAllArenas;
}

}  // namespace arena::compat

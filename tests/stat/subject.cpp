// A process for the tools to look at. It takes a command on each line and answers with a line, and allocates only when
// told to, so it outlives any damage to its heap.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "api/requests.hpp"
#include "include/arena.h"
#include "profile/sites.hpp"
#include "stats/record.hpp"

// It runs without arena too.
extern "C" arena::stats::Record arena_record;
#pragma weak arena_record
#pragma weak arena_stats_json
#pragma weak arena_heap_create
#pragma weak arena_heap_malloc
#pragma weak arena_set
#pragma weak arena_trim

namespace arena {
namespace {

struct Block {
  Block* next;
};

Block* held = nullptr;
std::array<size_t, 3> numbers;  // of the command
std::array<char, 64> word;      // its first argument, as text
sem_t is_done;

[[gnu::noinline]] void hold(size_t count, size_t size, size_t touched) {
  for (size_t i = 0; i < count; ++i) held = new (std::memset(std::malloc(size), 1, touched)) Block{held};
}

// Each trim takes the rest of a run away.
void hold_and_trim(size_t count, size_t size) {
  for (size_t i = 0; i < count; ++i) hold(1, size, size), arena_trim();
}

void map_and_fill(size_t size) {
  if (mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED) std::abort();
}

void read_zeros(size_t size) {
  const volatile char* table = static_cast<char*>(std::calloc(1, size));
  for (size_t offset = 0; offset < size; offset += kPageUnit) static_cast<void>(table[offset]);
}

// 0 keeps none.
void keep_one_in(size_t step) {
  size_t index = 0;
  for (Block** link = &held; *link != nullptr; ++index) {
    if (step != 0 && index % step == 0) {
      link = &(*link)->next;
    } else {
      std::free(std::exchange(*link, (*link)->next));
    }
  }
}

uint64_t next_random(uint64_t& state) { return (state = state * kGoldenRatio + 1) >> 32; }

// It leaves something in many bins.
void* hold_and_sleep(void* /*unused*/) {
  hold(numbers[1], numbers[2], numbers[2]);
  for (size_t size = 24; size < 40 * kKiB; size *= 3) std::free(std::memset(std::malloc(size), 1, size));
  sem_post(&is_done);
  for (;;) pause();
}

// Busy threads free each other's blocks, of which about 128 KiB are live at any time.
void* swap_blocks(void* /*unused*/) {
  static std::array<Atomic<void*>, 256> slots;
  uint64_t state = address_of(&state);
  sem_post(&is_done);
  for (;;) std::free(slots[next_random(state) % slots.size()].exchange(std::malloc(next_random(state) % kKiB)));
}

void start_threads(size_t count, void* (*run)(void*)) {
  for (size_t i = 0; i < count; ++i) {
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, run, nullptr) != 0) std::abort();
    sem_wait(&is_done);
  }
}

Span& span_of(const void* block) {
  for (const spans::Shard& shard : *arena_record.shards) {
    for (SpanRecords::Page* page = shard.records.newest_page(); page != nullptr; page = page->older) {
      for (Span& span : page->spans) {
        if (span.is(SpanKind::kSlab) && span.range.contains(address_of(block))) return span;
      }
    }
  }
  std::abort();
}

SpanRecords::Page& page_of_records() {
  for (const spans::Shard& shard : *arena_record.shards) {
    if (SpanRecords::Page* page = shard.records.newest_page()) return *page;
  }
  std::abort();
}

void damage(std::string_view what) {
  SpanRecords::Page& page = page_of_records();
  Heap& heap = *arena_record.newest_heap->load();
  ThreadCache& cache = *arena_record.newest_cache->load();
  auto& mapping = *const_cast<bookkeeping::Mapping*>(*arena_record.newest_bookkeeping);
  if (what == "layout") ++arena_record.layout;
  if (what == "version") ++arena_record.version, arena_record.library_version = {"9.9\x1b[2J\n"};
  if (what == "record") arena_record.account = pointer_to<Account>(kPageUnit);
  if (what == "page-circle") page.older = &page;
  if (what == "page-pointer") page.older = pointer_to<SpanRecords::Page>(kPageUnit);
  if (what == "page-contents") std::memset(static_cast<void*>(page.spans.data()), 0xaa, page.spans.size_bytes());
  if (what == "span-size") page.spans[0].kind = SpanKind::kLarge, page.spans[0].range = {kGranule, bit(46)};
  if (what == "endless-span") {
    const void* start = mmap(nullptr, bit(45), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    page.spans[0].kind = SpanKind::kLarge, page.spans[0].range = {address_of(start), bit(45)};
  }
  if (what == "heap-circle") heap.older = &heap;
  if (what == "heap-pointer") heap.older = pointer_to<Heap>(kPageUnit);
  if (what == "cache-circle") cache.older = &cache;
  if (what == "cache-contents") std::memset(static_cast<void*>(&cache), 0xaa, sizeof cache), cache.older = nullptr;
  if (what == "flags-pointer") Slab::of(span_of(held)).flags = pointer_to<Flag>(kPageUnit);
  if (what == "mapping-circle") mapping.older = &mapping;
  if (what == "mapping-size") mapping.bytes = SIZE_MAX;
  if (what == "door") arena_record.door.mailboxes = reinterpret_cast<requests::Mailbox*>(held);
  if (what == "doors") arena_record.door.bell = arena_record.door_again.bell = reinterpret_cast<Atomic<bool>*>(hold);

  auto* site = const_cast<profile::Site*>(what.starts_with("site") ? arena_record.ledger->newest.load() : nullptr);
  if (what == "site-circle") site->older = site;
  if (what == "site-pointer") site->older = pointer_to<profile::Site>(kPageUnit);
  if (what == "site-depth") site->depth = SIZE_MAX;
  if (what == "site-bytes") site->live_bytes = UINT64_MAX;
}

// As a tool would that checks nothing. The answer has the library's error, unless that has ignored it.
void request(size_t kind, uint64_t rate, size_t wrong_seal, std::span<char> answer) {
  auto& mailbox = const_cast<requests::Mailbox&>(arena_record.door.mailboxes[kind]);
  mailbox.request = {.ticket = mailbox.request.ticket + 1, .rate = rate};
  mailbox.request.value.fill('1');
  mailbox.request.seal = mailbox.request.right_seal() + wrong_seal;
  const_cast<Atomic<bool>*>(arena_record.door.bell)->store(true);
  std::free(std::malloc(kMiB));
  const bool is_answered = mailbox.answered == mailbox.request.ticket;
  std::snprintf(answer.data(), answer.size(), is_answered ? "{\"error\": %zu}" : "{}", size_t{mailbox.error});
}

// The process dies of any call but those of its own conversation and those that the manual lists for one thread.
void confine() {
  std::array<sock_filter, 32> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))}};
  uint16_t count = 1;
  for (const unsigned call : {SYS_read, SYS_write, SYS_exit_group, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect,
                              SYS_madvise, SYS_futex, SYS_clock_gettime}) {
    rules[count++] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
    rules[count++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  rules[count++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  const sock_fprog filter{count, rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
    std::abort();
}

// Writes stray bytes into records of each kind, the flags of the newest block's slab, the account and the settings.
void scribble(uint64_t state, size_t count) {
  static const std::array<Range, 7> targets{
      {{address_of(&page_of_records()), sizeof(SpanRecords::Page)},
       {address_of(&span_of(held)), sizeof(Span)},
       {address_of(Slab::of(span_of(held)).flags), kGroup},
       {address_of(arena_record.newest_heap->load()), sizeof(Heap)},
       {address_of(arena_record.newest_cache->load()), sizeof(ThreadCache)},
       {address_of(arena_record.account), sizeof(Account)},
       {address_of(arena_record.settings), offsetof(Settings, profile) + kCacheLine}}};
  static std::array<std::array<std::byte, sizeof(Heap) + sizeof(ThreadCache)>, targets.size()> sound;
  static bool is_saved = false;
  for (size_t index = 0; index < targets.size(); ++index) {
    const auto [start, bytes] = targets[index];
    is_saved ? std::memcpy(pointer_to(start), &sound[index], bytes)
             : std::memcpy(&sound[index], pointer_to(start), bytes);
  }
  for (const auto [start, bytes] : targets) {
    for (size_t i = 0; i < count; ++i) {
      *pointer_to<uint8_t>(start + next_random(state) % bytes) = static_cast<uint8_t>(next_random(state));
    }
  }
  is_saved = true;
}

void take_name() {
  std::array<char, 16> name{};
  for (size_t i = 0; std::sscanf(&word[2 * i], "%2hhx", reinterpret_cast<unsigned char*>(&name[i])) == 1;) ++i;
  prctl(PR_SET_NAME, name.data());
}

void hold_privately(size_t count, size_t size) {
  arena_heap* heap = arena_heap_create(0);
  for (size_t i = 0; i < count; ++i) std::memset(arena_heap_malloc(heap, size), 1, size);
}

// The child allocates, and lives as long as its parent.
void fork_holder() {
  std::array<int, 2> ends{};
  char byte = 0;
  if (pipe(ends.data()) != 0) std::abort();
  if (fork() != 0) return static_cast<void>(read(ends[0], &byte, 1) == 1);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  hold(numbers[0], numbers[1], numbers[1]);
  while (write(ends[1], &byte, 1) == 1) pause();
}

void* serve(void* /*unused*/) {
  static std::array<char, 16 * kKiB> text;
  while (std::puts(text[0] == '{' ? std::strtok(text.data(), "\n") : "ok") >= 0 && std::fflush(stdout) == 0 &&
         std::fgets(text.data(), text.size(), stdin) != nullptr) {
    std::sscanf(text.data(), "%*s %zu %zu %zu", numbers.data(), &numbers[1], &numbers[2]);
    word = {};
    std::sscanf(text.data(), "%*s %31s", word.data());
    const std::string_view command = std::strtok(text.data(), " \n");
    if (command == "hold") hold(numbers[0], numbers[1], numbers[1]);
    if (command == "hold-untouched") hold(numbers[0], numbers[1], 0);
    if (command == "hold-privately") hold_privately(numbers[0], numbers[1]);
    if (command == "read-zeros") read_zeros(numbers[0]);
    if (command == "keep-one-in") keep_one_in(numbers[0]);
    if (command == "sleepers") start_threads(numbers[0], hold_and_sleep);
    if (command == "busy") start_threads(numbers[0], swap_blocks);
    if (command == "fork") fork_holder();
    if (command == "map") map_and_fill(numbers[0]);
    if (command == "reserve") arena_set("ARENA_RESERVE", word.data());
    if (command == "name") take_name();
    if (command == "forbid-tracing") prctl(PR_SET_DUMPABLE, 0);
    if (command == "become" && setuid(static_cast<uid_t>(numbers[0])) == 0) prctl(PR_SET_DUMPABLE, 1);
    if (command == "damage") damage(word.data());
    if (command == "scribble") scribble(numbers[0], numbers[1]);
    if (command == "hold-trimming") hold_and_trim(numbers[0], numbers[1]);
    if (command == "cycle") std::free(std::malloc(numbers[0]));
    if (command == "confine") confine();
    if (command == "request") request(numbers[0], numbers[1], numbers[2], text);
    if (command == "exec") execl("/proc/self/exe", "stat_subject", nullptr);
    if (command == "exit") std::exit(0);
    if (command == "end-main") return nullptr;
    if (command == "stats") arena_stats_json(text.data(), text.size());
  }
  _exit(0);
}

}  // namespace
}  // namespace arena

int main() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // for Yama, where the tests do not run as root
  sem_init(&arena::is_done, 0, 0);
  arena::serve(nullptr);
  pthread_t heir{};
  pthread_create(&heir, nullptr, arena::serve, nullptr);
  pthread_exit(nullptr);
}

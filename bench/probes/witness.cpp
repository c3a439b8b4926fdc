// Testifies which library serves malloc. Each process that loads it appends a record to $BENCH_WITNESS_FILE: the
// program, the library, the library's version and an empty field, each ended by a zero byte. With $BENCH_WITNESS_ONLY
// the process then ends, which is for programs that have no short run. Under arena it appends another record at exit,
// whose last field holds the peaks of its resident and its live bytes.
#include <arena.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

// A program that is not position-independent and takes malloc's address seems to define it, but holds only a stub.
bool is_stub(void* function) {
  Dl_info place{};
  void* symbol = nullptr;
  dladdr1(function, &place, &symbol, RTLD_DL_SYMENT);
  return symbol == nullptr || static_cast<ElfW(Sym)*>(symbol)->st_shndx == SHN_UNDEF;
}

Dl_info place_of(void* function) {
  Dl_info place{};
  dladdr(function, &place);
  return place;
}

// The function `name`, if `library` is what defines it.
template <class Function>
Function* find_in(const Dl_info& library, const char* name) {
  void* function = dlsym(RTLD_NEXT, name);
  const bool found = function != nullptr && place_of(function).dli_fbase == library.dli_fbase;
  return found ? reinterpret_cast<Function*>(function) : nullptr;
}

using Text = std::array<char, 128>;

template <class... Values>
Text format(const char* pattern, Values... values) {
  Text text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), pattern, values...));
  return text;
}

Text version_of(const Dl_info& library) {
  if (auto* version = find_in<const char*()>(library, "arena_version")) {
    return format("arena %s (%s)", version(), find_in<const char*()>(library, "arena_design")());
  }
  if (auto* version = find_in<const char*()>(library, "gnu_get_libc_version")) return format("glibc %s", version());
  if (auto* version = find_in<const char*(int*, int*, const char**)>(library, "tc_version")) {
    return format("%s", version(nullptr, nullptr, nullptr));
  }
  if (auto* version = find_in<int()>(library, "mi_version")) {
    const int number = version();  // 209 is 2.0.9; later releases give the patch two digits, and then the minor number
    const int patches = number < 1000 ? 10 : 100;
    const int minors = number < 10000 ? 10 : 100;
    return format("mimalloc %d.%d.%d", number / patches / minors, number / patches % minors, number % patches);
  }
  if (auto* control = find_in<int(const char*, void*, std::size_t*, void*, std::size_t)>(library, "mallctl")) {
    const char* version = nullptr;
    std::size_t size = sizeof(version);
    if (control("version", &version, &size, nullptr, 0) == 0) {
      return format("jemalloc %.*s", static_cast<int>(std::strcspn(version, "-")), version);
    }
  }
  // These two tell no version.
  if (find_in<void()>(library, "rpmalloc") != nullptr) return format("%s", "rpmalloc");
  if (find_in<void()>(library, "__malloc_end_pointer") != nullptr) return format("%s", "snmalloc");
  return {};
}

Dl_info library_of_malloc() {
  void* first = dlsym(RTLD_DEFAULT, "malloc");
  return place_of(is_stub(first) ? dlsym(RTLD_NEXT, "malloc") : first);
}

// False if nobody listens.
bool testify(const Dl_info& library, const Text& peaks) {
  const char* path = secure_getenv("BENCH_WITNESS_FILE");
  const int file = path == nullptr ? -1 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return false;

  std::array<char, PATH_MAX> program{};
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) < 0) program[0] = '?';

  // One write, so that the records of processes that start together do not mix.
  std::array<char, 3 * std::size_t{PATH_MAX}> record{};
  const int length = std::snprintf(record.data(), record.size(), "%s%c%.*s%c%s%c%s", program.data(), 0, PATH_MAX,
                                   library.dli_fname, 0, version_of(library).data(), 0, peaks.data());
  if (write(file, record.data(), static_cast<std::size_t>(length) + 1) < 0) std::perror(path);
  close(file);
  return true;
}

[[gnu::constructor]] void testify_at_start() {
  if (testify(library_of_malloc(), {}) && secure_getenv("BENCH_WITNESS_ONLY") != nullptr) _exit(0);
}

[[gnu::destructor]] void testify_at_exit() {
  const Dl_info library = library_of_malloc();
  auto* read_stats = find_in<decltype(arena_stats_read)>(library, "arena_stats_read");
  if (read_stats == nullptr) return;
  arena_stats stats{};
  read_stats(&stats, sizeof stats);
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  testify(library, format("%ld %" PRIu64, used.ru_maxrss * 1024, stats.peak_live_bytes));
}

}  // namespace

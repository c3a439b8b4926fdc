#include "checker/program_memory.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <vector>

#include "checker/checker.hpp"

namespace checker {
namespace {

using arena::address_of;
using arena::pointer_to;
using arena::Range;

constexpr size_t kMappable = 64 * arena::kMiB;
constexpr size_t kHugePage = 2 * arena::kMiB;
constexpr size_t kMostPages = 1024;

const auto page_bytes = static_cast<size_t>(getpagesize());
Range variables;
Range mappings;
size_t mapped_bytes = 0;
size_t saved_mapped_bytes = 0;
std::vector<Range> ignored;
std::span<std::byte> locals;
std::vector<uintptr_t> written_pages;
char* copies = nullptr;  // of those, in the same order

void* map_anywhere(size_t bytes, int protection) {
  void* start = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, "the checker is out of memory");
  return start;
}

void save_page(size_t index) { std::memcpy(copies + index * page_bytes, pointer_to(written_pages[index]), page_bytes); }

void on_fault(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const uintptr_t page = arena::align_down(address_of(fault->si_addr), page_bytes);
  require(variables.contains(page) || mappings.contains(page), "segmentation fault");
  require(written_pages.size() < kMostPages, "the program writes to too many pages");
  written_pages.push_back(page);
  save_page(written_pages.size() - 1);
  mprotect(pointer_to(page), page_bytes, PROT_READ | PROT_WRITE);
}

int look_at_program(dl_phdr_info* program, size_t /*size*/, void* /*unused*/) {
  for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
    const Range range{program->dlpi_addr + segment.p_vaddr, segment.p_memsz};
    if (segment.p_type == PT_TLS) locals = {static_cast<std::byte*>(program->dlpi_tls_data), range.bytes};
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) variables = range.outer(page_bytes);
  }
  return 1;  // the program comes first
}

}  // namespace

void ignore(const void* start, size_t bytes) { ignored.push_back({address_of(start), bytes}); }

void program_memory::start() {
  if (copies != nullptr) return;
  copies = static_cast<char*>(map_anywhere(kMostPages * page_bytes, PROT_READ | PROT_WRITE));
  written_pages.reserve(kMostPages);
  mappings = Range{address_of(map_anywhere(kMappable, PROT_READ)), kMappable}.inner(kHugePage);
  dl_iterate_phdr(look_at_program, nullptr);

  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  require(mprotect(pointer_to(variables.start), variables.bytes, PROT_READ) == 0, "cannot protect the variables");
}

bool program_memory::is_shared(uintptr_t address) {
  return mappings.contains(address) ||
         (variables.contains(address) &&
          std::ranges::none_of(ignored, [address](Range range) { return range.contains(address); }));
}

std::span<std::byte> program_memory::thread_locals() { return locals; }

uintptr_t program_memory::map(size_t bytes) {
  const uintptr_t start = mappings.start + mapped_bytes;
  mapped_bytes += arena::align_up(bytes, kHugePage);
  require(mapped_bytes <= mappings.bytes, "the program maps too much");
  return start;
}

void program_memory::for_each_written_page(Range range, void (*visit)(Range)) {
  for (const uintptr_t page : written_pages) {
    if (range.contains(page)) visit({page, page_bytes});
  }
}

void program_memory::save() {
  saved_mapped_bytes = mapped_bytes;
  for (size_t index = 0; index < written_pages.size(); ++index) save_page(index);
}

void program_memory::restore() {
  mapped_bytes = saved_mapped_bytes;
  for (size_t index = 0; index < written_pages.size(); ++index) {
    std::memcpy(pointer_to(written_pages[index]), copies + index * page_bytes, page_bytes);
  }
}

}  // namespace checker

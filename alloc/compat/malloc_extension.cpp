// gperftools' MallocExtension, for C++ and for C.
#include <atomic>
#include <string_view>

#include "api/extras.hpp"
#include "include/arena.h"

namespace arena::compat {
namespace {

using extras::Totals;

struct Property {
  std::string_view name;
  size_t (*read)(const Totals& totals);
};

size_t thread_free_bytes(const Totals& now) { return std::min(extras::thread_free_bytes(), now.cached_bytes()); }

// As in gperftools, the heap's size is the sum of the allocated bytes and the five kinds of free ones.
constexpr std::array kProperties{
    Property{"generic.current_allocated_bytes", [](const Totals& now) { return now.live_bytes; }},
    Property{"generic.heap_size",
             [](const Totals& now) { return now.used_span_bytes + now.span_free_bytes + now.returned_bytes(); }},
    Property{"generic.total_physical_bytes",
             [](const Totals& now) { return now.used_span_bytes + now.span_free_bytes + now.bookkeeping_bytes; }},
    Property{"tcmalloc.current_total_thread_cache_bytes", thread_free_bytes},
    Property{"tcmalloc.thread_cache_free_bytes", thread_free_bytes},
    Property{"tcmalloc.central_cache_free_bytes",
             [](const Totals& now) { return now.cached_bytes() - thread_free_bytes(now); }},
    Property{"tcmalloc.transfer_cache_free_bytes", [](const Totals& /*now*/) { return size_t{0}; }},
    Property{"tcmalloc.pageheap_free_bytes", [](const Totals& now) { return now.span_free_bytes; }},
    Property{"tcmalloc.pageheap_committed_bytes",
             [](const Totals& now) { return now.used_span_bytes + now.span_free_bytes; }},
    Property{"tcmalloc.pageheap_unmapped_bytes", [](const Totals& now) { return now.returned_bytes(); }},
    Property{"tcmalloc.slack_bytes", [](const Totals& now) { return now.span_free_bytes + now.returned_bytes(); }},
};

// Programs set these and check for success. They tune nothing here, and read back as they were written.
constexpr std::array<std::string_view, 3> kKnobs{"tcmalloc.max_total_thread_cache_bytes",
                                                 "tcmalloc.min_per_thread_cache_bytes",
                                                 "tcmalloc.aggressive_memory_decommit"};
constinit std::array<std::atomic<size_t>, kKnobs.size()> knobs{32 * kMiB, 512 * kKiB, 0};
constinit std::atomic<double> release_rate{1};

std::atomic<size_t>* knob_named(std::string_view name) {
  const auto* found = std::ranges::find(kKnobs, name);
  return found == kKnobs.end() ? nullptr : &knobs[static_cast<size_t>(found - kKnobs.begin())];
}

enum class Ownership : int { kOwned = 1, kNotOwned = 2 };

constexpr size_t kHistogramSize = 64;

// Programs call through the virtual table of gperftools' class, so this has its functions in its order. Those with a
// std::string or a std::vector leave it as it is: filling it would need the C++ runtime.
class Extension {
 public:
  virtual void destroy() {}  // a virtual destructor takes two places
  virtual void destroy_and_delete() {}

  virtual bool verify_all_memory() { return true; }
  virtual bool verify_new_memory(const void* /*block*/) { return true; }
  virtual bool verify_array_new_memory(const void* /*block*/) { return true; }
  virtual bool verify_malloc_memory(const void* /*block*/) { return true; }

  // Empty, as in gperftools outside its debugging library.
  virtual bool malloc_memory_stats(int* blocks, size_t* total, int* histogram) {
    *blocks = 0;
    *total = 0;
    std::fill_n(histogram, kHistogramSize, 0);
    return true;
  }

  virtual void get_stats(char* text, int size) { arena_stats_text(text, static_cast<size_t>(std::max(size, 0))); }
  virtual void get_heap_sample(void* /*string*/) {}
  virtual void get_heap_growth_stacks(void* /*string*/) {}
  virtual void ranges(void* /*context*/, void* /*visit*/) {}

  virtual bool get_numeric_property(const char* name, size_t* value) {
    if (const std::atomic<size_t>* knob = knob_named(name)) {
      *value = *knob;
      return true;
    }
    const auto* property = std::ranges::find(kProperties, std::string_view(name), &Property::name);
    if (property != kProperties.end()) *value = property->read(extras::totals());
    return property != kProperties.end();
  }

  virtual bool set_numeric_property(const char* name, size_t value) {
    std::atomic<size_t>* knob = knob_named(name);
    if (knob != nullptr) *knob = value;
    return knob != nullptr;
  }

  virtual void mark_thread_idle() { extras::flush_thread_cache(); }
  virtual void mark_thread_busy() {}
  virtual void* get_system_allocator() { return nullptr; }
  virtual void set_system_allocator(void* /*allocator*/) {}

  // gperftools too may release more than it is asked to.
  virtual void release_to_system(size_t bytes) {
    if (bytes != 0) arena_trim();
  }

  virtual void release_free_memory() { arena_trim(); }
  virtual void set_memory_release_rate(double rate) { release_rate = rate; }
  virtual double get_memory_release_rate() { return release_rate; }
  virtual size_t get_estimated_allocated_size(size_t size) { return std::max(extras::size_for(size, 1), size); }

  virtual size_t get_allocated_size(const void* block) {
    return block == nullptr ? 0 : extras::usable_size(const_cast<void*>(block));
  }

  virtual Ownership get_ownership(const void* block) {
    return extras::owns(block) ? Ownership::kOwned : Ownership::kNotOwned;
  }

  virtual void get_free_list_sizes(void* /*vector*/) {}
  virtual void** read_stack_traces(int* /*period*/) { return nullptr; }
  virtual void** read_heap_growth_stack_traces() { return nullptr; }
  virtual size_t get_thread_cache_size() { return 0; }  // not counted
  virtual void mark_thread_temporarily_idle() { extras::flush_thread_cache(); }
};

constinit Extension extension;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are gperftools'
extern "C" {

// MallocExtension::instance() and MallocExtension::Initialize().
ARENA_API void* _ZN15MallocExtension8instanceEv() { return &extension; }
ARENA_API void _ZN15MallocExtension10InitializeEv() {}

ARENA_API int MallocExtension_VerifyAllMemory() { return 1; }
ARENA_API int MallocExtension_VerifyNewMemory(const void* /*block*/) { return 1; }
ARENA_API int MallocExtension_VerifyArrayNewMemory(const void* /*block*/) { return 1; }
ARENA_API int MallocExtension_VerifyMallocMemory(const void* /*block*/) { return 1; }

ARENA_API int MallocExtension_MallocMemoryStats(int* blocks, size_t* total, int* histogram) {
  return extension.malloc_memory_stats(blocks, total, histogram) ? 1 : 0;
}

ARENA_API void MallocExtension_GetStats(char* text, int size) { extension.get_stats(text, size); }

ARENA_API int MallocExtension_GetNumericProperty(const char* name, size_t* value) {
  return extension.get_numeric_property(name, value) ? 1 : 0;
}

ARENA_API int MallocExtension_SetNumericProperty(const char* name, size_t value) {
  return extension.set_numeric_property(name, value) ? 1 : 0;
}

ARENA_API void MallocExtension_MarkThreadIdle() { extension.mark_thread_idle(); }
ARENA_API void MallocExtension_MarkThreadBusy() { extension.mark_thread_busy(); }
ARENA_API void MallocExtension_MarkThreadTemporarilyIdle() { extension.mark_thread_temporarily_idle(); }
ARENA_API void MallocExtension_ReleaseToSystem(size_t bytes) { extension.release_to_system(bytes); }
ARENA_API void MallocExtension_ReleaseFreeMemory() { extension.release_free_memory(); }
ARENA_API void MallocExtension_SetMemoryReleaseRate(double rate) { extension.set_memory_release_rate(rate); }
ARENA_API double MallocExtension_GetMemoryReleaseRate() { return extension.get_memory_release_rate(); }
ARENA_API size_t MallocExtension_GetThreadCacheSize() { return extension.get_thread_cache_size(); }
ARENA_API size_t MallocExtension_GetAllocatedSize(const void* block) { return extension.get_allocated_size(block); }

ARENA_API size_t MallocExtension_GetEstimatedAllocatedSize(size_t size) {
  return extension.get_estimated_allocated_size(size);
}

ARENA_API int MallocExtension_GetOwnership(const void* block) {
  return static_cast<int>(extension.get_ownership(block));
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace arena::compat

// malloc_stats_print: jemalloc's totals as it words them, then arena's own report.
#include <cstdio>

#include "api/extras.hpp"
#include "compat/epoch.hpp"
#include "include/arena.h"

using Writer = void (*)(void* context, const char* text);

extern "C" {

// Programs set or define these two. Nothing reads the second.
ARENA_API Writer malloc_message = nullptr;
ARENA_API const char* malloc_conf = nullptr;

ARENA_API void malloc_stats_print(Writer write, void* context, const char* options) {
  namespace epoch = arena::compat::epoch;
  if (write == nullptr) write = malloc_message;
  if (write == nullptr) write = [](void* /*context*/, const char* text) { std::fputs(text, stderr); };
  const bool as_json = options != nullptr && std::strchr(options, 'J') != nullptr;

  epoch::advance();
  constexpr size_t kRoom = 16 * arena::kKiB;  // too much for a small stack
  auto* text = static_cast<char*>(arena::extras::allocate(kRoom));
  if (text == nullptr) return;
  std::snprintf(text, kRoom,
                as_json ? R"({"jemalloc":{"stats":{"allocated":%zu,"active":%zu,"metadata":%zu,"resident":%zu,)"
                          R"("mapped":%zu,"retained":%zu}},"arena":)"
                        : "___ Begin jemalloc statistics ___\n"
                          "Allocated: %zu, active: %zu, metadata: %zu, resident: %zu, mapped: %zu, retained: %zu\n",
                epoch::bytes(epoch::kAllocated), epoch::bytes(epoch::kActive), epoch::bytes(epoch::kMetadata),
                epoch::bytes(epoch::kResident), epoch::bytes(epoch::kResident), epoch::bytes(epoch::kRetained));
  write(context, text);
  (as_json ? arena_stats_json : arena_stats_text)(text, kRoom);
  write(context, text);
  write(context, as_json ? "}\n" : "--- End jemalloc statistics ---\n");
  arena::extras::free(text);
}

}  // extern "C"

// A program that replaces one pair of operators, chosen by a macro. The standard says which other forms must then
// reach that pair, and the rest must not.
#include <malloc.h>

#include <new>

#include "churn.h"

namespace {

constexpr std::align_val_t kAlignment{64};
int news = 0;
int deletes = 0;

// The block has a header, so that it is fatal to pass it to the allocator's own operator delete.
void* own_new(size_t size) {
  ++news;
  return static_cast<char*>(memalign(64, size + 64)) + 64;
}

void own_delete(void* block) {
  ++deletes;
  free(static_cast<char*>(block) - 64);
}

// Prints how many of a family's three pairs of calls reached the replacement.
template <typename Calls>
void count(const char* family, Calls calls) {
  news = deletes = 0;
  calls();
  CHECK(news == deletes);
  printf("%s %d\n", family, news);
}

}  // namespace

#if defined(REPLACE_PLAIN)
void* operator new(size_t size) { return own_new(size); }
void operator delete(void* block) noexcept { own_delete(block); }
#elif defined(REPLACE_ARRAY)
void* operator new[](size_t size) { return own_new(size); }
void operator delete[](void* block) noexcept { own_delete(block); }
#else
void* operator new(size_t size, std::align_val_t /*alignment*/) { return own_new(size); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { own_delete(block); }
#endif

int main() {
  count("plain", [] {
    operator delete(operator new(8));
    operator delete(operator new(8), 8);
    operator delete(operator new(8, std::nothrow), std::nothrow);
  });
  count("array", [] {
    operator delete[](operator new[](8));
    operator delete[](operator new[](8), 8);
    operator delete[](operator new[](8, std::nothrow), std::nothrow);
  });
  count("aligned", [] {
    operator delete(operator new(8, kAlignment), kAlignment);
    operator delete(operator new(8, kAlignment), 8, kAlignment);
    operator delete(operator new(8, kAlignment, std::nothrow), kAlignment, std::nothrow);
  });
  count("aligned array", [] {
    operator delete[](operator new[](8, kAlignment), kAlignment);
    operator delete[](operator new[](8, kAlignment), 8, kAlignment);
    operator delete[](operator new[](8, kAlignment, std::nothrow), kAlignment, std::nothrow);
  });
}

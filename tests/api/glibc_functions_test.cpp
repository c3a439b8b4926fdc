// What programs written for glibc call besides the standard functions, and what glibc allocates for them.
#include <gtest/gtest.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/block.hpp"
#include "support/proc.hpp"

// No header declares these. cfree is weak because glibc keeps it for old programs only, and new ones cannot link to it.
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void* __libc_valloc(size_t size);
void* __libc_pvalloc(size_t size);
void __libc_free(void* block);
[[gnu::weak]] void cfree(void* block);
}

namespace support {
namespace {

TEST(LibcAliases, ShareOneHeapWithThePlainNames) {
  void* block = __libc_calloc(10, 10);
  EXPECT_TRUE(is_zero(block, 100));
  fill(block, 100, 1);
  block = __libc_realloc(realloc(block, 1000), 10'000);
  EXPECT_TRUE(holds(block, 100, 1));
  free(block);

  for (void* aligned : {__libc_memalign(page_size(), 10), __libc_valloc(10), __libc_pvalloc(10)}) {
    EXPECT_TRUE(is_aligned(aligned, page_size()));
    free(aligned);
  }
  free(__libc_malloc(10));
  __libc_free(malloc(10));
}

TEST(Cfree, FreesABlock) {
  if (&cfree == nullptr && std::getenv("ARENA_DESIGN") == nullptr) GTEST_SKIP() << "this glibc has no cfree";
  const size_t before = address_space_bytes();
  for (int round = 0; round < 1000; ++round) cfree(malloc(kMiB));
  EXPECT_LT(address_space_bytes(), before + 500 * kMiB);
}

TEST(Mallopt, AcceptsWhatProgramsCommonlyAskFor) {
  EXPECT_EQ(mallopt(M_ARENA_MAX, 16), 1);
  EXPECT_EQ(mallopt(M_MMAP_THRESHOLD, 1 << 20), 1);
  EXPECT_EQ(mallopt(M_TRIM_THRESHOLD, 1 << 22), 1);
  EXPECT_EQ(mallopt(M_TOP_PAD, 1 << 17), 1);
  EXPECT_TRUE(heap_works());
}

TEST(Libc, AllocatesAndResizesBlocksThatTheProgramFrees) {
  char* text = nullptr;
  size_t length = 0;
  FILE* stream = open_memstream(&text, &length);
  for (int i = 0; i < 50'000; ++i) fputs("ab", stream);
  fclose(stream);

  auto* line = static_cast<char*>(malloc(1));
  size_t capacity = 1;
  stream = fmemopen(text, length, "r");
  EXPECT_EQ(getline(&line, &capacity, stream), 100'000);
  fclose(stream);
  EXPECT_STREQ(line, text);

  for (char* string : {text, line, strdup("copy"), realpath("/proc/..", nullptr)}) {
    EXPECT_GT(malloc_usable_size(string), strlen(string));
    free(string);
  }
}

}  // namespace
}  // namespace support

// Each block of a slab has one byte of state, its flag. The flags lie apart from the blocks, and they are the truth:
// the allocator never writes into a block, and all else that it knows of a slab can be counted anew from them.
//
//   kFresh, kFree --malloc--> kLive --free--> kFree, or kCached --malloc--> kLive
//
// Only the bin whose current slab it is turns a free flag live, and only the block's holder changes any other. So a
// plain store is enough. The store of kFree is a release, and a scan ends in an acquire: whoever hands the block out
// again sees its last use.
#pragma once

#include "base/bits.hpp"
#include "os/atomic.hpp"

// ThreadSanitizer and the model checker see only atomic loads as such, and so get the portable scan.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define ARENA_PORTABLE_SCAN
#endif
#endif
#if defined(__SANITIZE_THREAD__) || !(defined(__SSE2__) || defined(__ARM_NEON))
#define ARENA_PORTABLE_SCAN
#elif defined(__SSE2__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

namespace arena {

// The top bit says that the block is free, since that is the bit which a vector instruction gathers.
enum class State : uint8_t {
  kNoBlock = 0,  // padding, or a page of flags that was returned
  kLive = 1,
  kCached = 2,   // freed, and on a thread's stack
  kSampled = 3,  // live, and in the heap profile; so its free misses the fast path
  kFree = 0x80,
  kFresh = 0x81,  // free, and still zero as the kernel gave it
};

using Flag = Atomic<State>;

inline bool is_held(State state) { return state == State::kLive || state == State::kSampled; }

// Defined by the heap profile. Turns a sampled block into a live one, and takes no lock.
[[gnu::weak]] void forget_sample(Flag& flag);

// For a held block that is being freed.
inline void leave_profile(Flag& flag) {
  if (flag.load(kRelaxed) == State::kSampled) [[unlikely]] {
    forget_sample(flag);
  }
}

// The flags of one cache line. A slab's flags are whole groups.
inline constexpr size_t kGroup = kWordBits;

// free_in_group() gives a bit for each free block of one group, and count_free() their number in several.
#if defined(ARENA_PORTABLE_SCAN)

inline uint64_t free_in_group(const Flag* group) {
  uint64_t free = 0;
  for (size_t i = 0; i < kGroup; ++i) free |= group[i].load(kAcquire) >= State::kFree ? bit(i) : 0;
  return free;
}

inline size_t count_free(const Flag* flags, size_t groups) {
  size_t free = 0;
  for (size_t group = 0; group < groups; ++group) free += count_bits(free_in_group(flags + group * kGroup));
  return free;
}

#elif defined(__SSE2__)

// NOLINTBEGIN(portability-simd-intrinsics)
inline uint64_t free_in_group(const Flag* group) {
  const auto quarter = [group](size_t index) {
    const auto free = static_cast<uint32_t>(_mm_movemask_epi8(reinterpret_cast<const __m128i*>(group)[index]));
    return uint64_t{free} << (16 * index);
  };
  const uint64_t free = quarter(0) | quarter(1) | quarter(2) | quarter(3);
  std::atomic_thread_fence(kAcquire);
  return free;
}

// A comparison gives -1 in each lane that is free. A lane sums at most 64 of them.
inline size_t count_free(const Flag* flags, size_t groups) {
  const __m128i zero = _mm_setzero_si128();
  __m128i sums = zero;
  for (const auto* part = reinterpret_cast<const __m128i*>(flags); groups-- != 0; part += 4) {
    const auto free = [&](size_t index) { return _mm_cmpgt_epi8(zero, part[index]); };
    sums = _mm_sub_epi8(sums, _mm_add_epi8(_mm_add_epi8(free(0), free(1)), _mm_add_epi8(free(2), free(3))));
  }
  std::atomic_thread_fence(kAcquire);
  sums = _mm_sad_epu8(sums, zero);
  return static_cast<uint32_t>(_mm_cvtsi128_si32(sums) + _mm_extract_epi16(sums, 4));
}
// NOLINTEND(portability-simd-intrinsics)

#else

// NEON cannot gather top bits. So each free lane gets the value of its bit in a byte, and neighbours are summed.
inline uint64_t free_in_group(const Flag* group) {
  const uint8x16_t values = vreinterpretq_u8_u64(vdupq_n_u64(0x8040'2010'0804'0201));
  const auto quarter = [&](size_t index) {
    return vandq_u8(vcltzq_s8(vld1q_s8(reinterpret_cast<const int8_t*>(group) + 16 * index)), values);
  };
  const uint8x16_t nibbles = vpaddq_u8(vpaddq_u8(quarter(0), quarter(1)), vpaddq_u8(quarter(2), quarter(3)));
  std::atomic_thread_fence(kAcquire);
  return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(nibbles, nibbles)), 0);
}

// A lane sums at most 64 top bits.
inline size_t count_free(const Flag* flags, size_t groups) {
  uint8x16_t sums = vdupq_n_u8(0);
  for (size_t i = 0; i < groups * kGroup; i += 16) {
    sums = vsraq_n_u8(sums, vld1q_u8(reinterpret_cast<const uint8_t*>(flags) + i), 7);
  }
  std::atomic_thread_fence(kAcquire);
  return vaddlvq_u8(sums);
}

#endif

}  // namespace arena

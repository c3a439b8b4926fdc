#include "profile/sampler.hpp"

#include "profile/sites.hpp"
#include "slabs/size_classes.hpp"

namespace arena::profile {
namespace {

// A rate finer than this is kept only while few small samples are live. Past kSmallSamples, every kSamplesPerHalving
// more of them halve the share that is recorded. So even a rate of 1 keeps no more than 14,000 of them, and then
// what this rate does.
constexpr size_t kAffordableRate = 512 * kKiB;
constexpr size_t kSmallSamples = 4096;
constexpr size_t kSamplesPerHalving = 512;

// Relaxed: any value of either gives estimates without bias.
constinit Atomic<size_t> small_samples{0};
constinit Atomic<uint64_t> random_state{0};

// SplitMix64. Its state is a counter, so threads can share it.
uint64_t random_below(uint64_t limit) {
  uint64_t value = random_state.fetch_add(kGoldenRatio, kRelaxed);
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return (value ^ (value >> 31)) % limit;
}

size_t jitter(size_t rate) { return rate / 4; }

size_t next_gap(size_t rate) { return rate - jitter(rate) + random_below(2 * jitter(rate) + 1); }

// A random place on the line lies in a gap with a chance that is proportional to the gap's length.
size_t first_gap(size_t rate) {
  for (;;) {
    const size_t place = random_below(rate + jitter(rate));
    if (place < next_gap(rate)) return place + 1;
  }
}

// 0 if the profile has just been switched off.
size_t own_rate() { return lines.rate != 0 ? lines.rate : lines.rate = ledger.rate; }

size_t& started_countdown_for(size_t size, size_t rate) {
  size_t& countdown = countdown_for(size);
  if (countdown == 0) countdown = first_gap(rate);
  return countdown;
}

uint64_t weigh_on_line(size_t size, size_t rate) {
  size_t& countdown = started_countdown_for(size, rate);
  uint64_t points = 0;
  for (; countdown <= size; ++points) countdown += next_gap(rate);
  countdown -= size;
  return points * rate;
}

// Keeps one sample in so many, which then stands for them all.
uint64_t thin_out(uint64_t weight) {
  const size_t halvings = divide_up(subtract_or_zero(small_samples.load(kRelaxed), kSmallSamples), kSamplesPerHalving);
  const uint64_t one_in = std::min(bit(std::min<size_t>(halvings, kWordBits - 1)), divide_up(kAffordableRate, weight));
  return random_below(one_in) == 0 ? weight * one_in : 0;
}

}  // namespace

// A block longer than any gap never passes unsampled. It needs no estimate, and stays off the lines.
uint64_t weigh(size_t size) {
  const size_t rate = own_rate();
  if (rate == 0) return 0;
  const uint64_t weight = size >= rate + jitter(rate) ? size : weigh_on_line(size, rate);
  return weight != 0 && size <= kLargestInSlab ? thin_out(weight) : weight;
}

Stretch count_to_point(size_t block_bytes, size_t count) {
  const size_t rate = own_rate();
  if (rate - jitter(rate) < block_bytes) return {};
  size_t& countdown = started_countdown_for(block_bytes, rate);
  if (passes_unsampled(block_bytes, count)) return {count, false};
  const size_t unsampled = (countdown - 1) / block_bytes;
  countdown += next_gap(rate) - (unsampled + 1) * block_bytes;
  return {unsampled, true};
}

uint64_t weigh_at_point(size_t size, size_t block_bytes) {
  const uint64_t weight = lines.rate * size / block_bytes;
  return weight == 0 ? 0 : thin_out(weight);
}

void note_small_samples(int change) { small_samples.fetch_add(static_cast<size_t>(change), kRelaxed); }

void seed_sampler(uint64_t seed) { random_state.store(seed, kRelaxed); }

}  // namespace arena::profile

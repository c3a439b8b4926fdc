#include "spans/shard.hpp"

#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Shards, NewPagesComeFromTheOneThatWasAsked) {
  for (size_t shard = 0; shard < spans::kShards; ++shard) EXPECT_EQ(take_span(kMiB, shard).shard, shard);
  crosscheck::of_spans();
}

TEST_ON(small_pages, Shards, ThoseThatMayNotOpenHugePagesFillTheOthers) {
  spans::limits.huge_for = spans::HugeFor::kFilledSpans;
  spans::limits.huge_shards = 2;
  for (size_t shard = 0; shard < spans::kShards; ++shard) {
    EXPECT_EQ(spans::take({.bytes = kMiB, .shard = shard, .block_bytes = 64}).span->shard, shard % 2);
  }
}

TEST_ON(every_page_size, Shards, AnothersWarmSpanIsUsedBeforeNewPagesAndGoesHomeAfterwards) {
  take_span(kGranule, 1);
  const Range warm = give_span(take_span(8 * kMiB, 0));
  const spans::Taken taken = spans::take(request_for(4 * kGranule, 1));
  EXPECT_TRUE(warm.contains(taken.span->range.start) && taken.new_bytes == 0);
  spans::give(*taken.span);
  EXPECT_EQ(spans::shards[0].waiting, warm.bytes);
  EXPECT_EQ(spans::shards[1].waiting, 0U);
}

TEST_ON(small_pages, Shards, EachUsesItsOwnWarmSpansFirst) {
  Span& own = take_span(kMiB, 1);
  spans::give(take_span(8 * kMiB, 0));
  const Range warm = give_span(own);
  EXPECT_TRUE(warm.contains(take_span(kGranule, 1).range.start));
}

TEST_ON(small_pages, Shards, MemoryThatMovesFromOneToTheNextPeaksNoHigherThanInOne) {
  for (size_t shard = 0; shard < spans::kShards; ++shard) {
    std::vector<Span*> taken(64);
    for (Span*& span : taken) span = &take_span(kMiB, shard);
    for (Span* span : taken) spans::give(*span);
  }
  EXPECT_LE(account.peak_footprint, 64 * kMiB + kChunk);
}

TEST_ON(small_pages, Shards, AnySpanOfAnyServesWhenNothingCanBeMapped) {
  take_span(kGranule, 1);
  spans::shrink(take_span(8 * kMiB, 0), kGranule);
  release_spans();
  fake::fail(fake::Call::kMmap);
  EXPECT_EQ(take_span(4 * kMiB, 1).shard, 0);
}

TEST_ON(small_pages, Shards, OthersGoOnInOneWhileItsSystemCallRuns) {
  Actor other;
  size_t turns = 0;
  const auto take_a_turn = [&] { other.run([&] { spans::give(take_span(kMiB)), ++turns; }); };
  fake::before_next(fake::Call::kMmap, take_a_turn);
  spans::give(take_span(64 * kMiB));
  for (const fake::Call call : {fake::Call::kMadvise, fake::Call::kMunmap}) {
    fake::before_next(call, take_a_turn);
    release_spans();
    crosscheck::of_spans();
    spans::give(take_span(64 * kMiB));
  }
  EXPECT_EQ(turns, 3U);
}

}  // namespace
}  // namespace arena

#include "tree.hpp"

#include <unistd.h>

#include "stats/reports.hpp"

namespace arena::outside {
namespace {

void add(Figures& sum, const Figures& more) {
  for (const stats::Field& field : stats::kFields) sum.census.totals.*field.member += more.census.totals.*field.member;
  for (size_t row = 0; row < kSizes; ++row) {
    using Row = stats::ClassCensus;
    for (const auto member : {&Row::slabs, &Row::live_blocks, &Row::free_blocks, &Row::resident_bytes}) {
      sum.census.classes[row].*member += more.census.classes[row].*member;
    }
  }
  sum.census.large_blocks += more.census.large_blocks;
  sum.census.large_bytes += more.census.large_bytes;
  for (const auto member : {&Footprint::anonymous, &Footprint::files, &Footprint::shared, &Footprint::swapped}) {
    sum.process.*member += more.process.*member;
  }
  sum.threads += more.threads;
  sum.helper_threads += more.helper_threads;
  sum.waiting_bytes += more.waiting_bytes;
}

uint64_t system_calls(const arena_stats& totals) {
  return totals.futex_waits + totals.futex_wakes + totals.mmap_calls + totals.munmap_calls + totals.mremap_calls +
         totals.madvise_calls + totals.mincore_calls + totals.membarrier_calls;
}

}  // namespace

// The root may be a shell or a supervisor that runs without arena, and children come and go.
std::vector<Omission> visit_each(const Process& root, Scope scope, const std::function<void(const Process&)>& visit) {
  if (scope == Scope::kProcess) return visit(root), std::vector<Omission>{};
  std::vector<pid_t> ids = descendants_of(root.id());
  std::erase(ids, getpid());
  ids.insert(ids.begin(), root.id());
  std::vector<Omission> omissions;
  std::optional<Failure> first_failure;
  bool has_visited = false;
  for (const pid_t id : ids) {
    try {
      visit(Process(id));
      has_visited = true;
    } catch (const Failure& failure) {
      if (id == root.id()) first_failure = failure;
      if (failure.cause == Cause::kNoArena || failure.cause == Cause::kEnded || failure.cause == Cause::kNoProcess) {
        continue;
      }
      omissions.push_back({id, failure});
    }
  }
  if (!has_visited && omissions.empty()) throw first_failure.value_or(Failure{Cause::kNoArena});
  return omissions;
}

Survey take_survey(const Process& root, Scope scope) {
  Survey survey{scope, root.again()};
  survey.omissions = visit_each(survey.root, scope, [&](const Process& process) {
    survey.readings.push_back(take_reading(process, scope == Scope::kTree ? Sharing::kDivided : Sharing::kInFull));
  });
  for (const Reading& reading : survey.readings) add(survey.sum, reading.figures);
  return survey;
}

// Counts are compared process by process: one that ends takes its own out of the sum, and one that is forked brings its
// parent's. After an exec they start anew.
Rates rates_between(const Survey& earlier, const Survey& later) {
  const double seconds = std::chrono::duration<double>(later.readings[0].time - earlier.readings[0].time).count();
  const auto rate = [&](uint64_t from, uint64_t to) {
    return (static_cast<double>(to) - static_cast<double>(from)) / seconds;
  };
  Rates rates{rate(earlier.sum.census.totals.live_bytes, later.sum.census.totals.live_bytes),
              rate(earlier.sum.census.totals.resident_bytes, later.sum.census.totals.resident_bytes)};
  for (const Reading& now : later.readings) {
    const auto then =
        std::ranges::find_if(earlier.readings, [&](const Reading& of) { return of.process == now.process; });
    if (then == earlier.readings.end()) continue;
    const arena_stats& from = then->figures.census.totals;
    const arena_stats& to = now.figures.census.totals;
    rates.returned_bytes += std::max(rate(from.returned_bytes, to.returned_bytes), 0.0);
    rates.system_calls += std::max(rate(system_calls(from), system_calls(to)), 0.0);
    rates.remote_frees += std::max(rate(from.remote_frees, to.remote_frees), 0.0);
    rates.contended_locks += std::max(rate(from.contended_locks, to.contended_locks), 0.0);
  }
  return rates;
}

}  // namespace arena::outside

// A heap that only grows and is full of holes: searching full slabs, rounding to size classes, page faults.
#include <algorithm>
#include <array>
#include <atomic>

#include "common/workload.hpp"

namespace workload {
namespace {

constexpr std::size_t kRoundNodes = 100'000;
constexpr std::size_t kFullRounds = 100;

struct Node {
  Node* next;
  std::array<unsigned char, 508> data;
};

// Returns the list of odd nodes, `kept` included.
Node* run_round(std::size_t nodes, Node* kept, unsigned char mark) {
  Node* doomed = nullptr;
  for (std::size_t i = 0; i < nodes; ++i) {
    Node* node = allocate<Node>(sizeof(Node));
    Node*& list = i % 2 == 1 ? kept : doomed;
    node->next = list;
    node->data[0] = mark;
    list = node;
  }
  while (doomed != nullptr) {
    Node* next = doomed->next;
    check_contents(doomed->data[0] == mark);
    std::free(doomed);
    doomed = next;
  }
  return kept;
}

}  // namespace

Description describe() {
  return {.summary = "100 rounds: allocate 100,000 nodes, keep the odd ones for good, free the even ones.",
          .has_dry_run = true};
}

void run(const Options& options) {
  const std::size_t nodes = options.dry_run ? 0 : options.scaled(kFullRounds * kRoundNodes);
  std::atomic<std::size_t> kept_nodes = 0;
  std::atomic<std::size_t> last_freed_nodes = 0;

  report_live_bytes(0);
  const auto start = Clock::now();
  run_threads(options.threads, [&](std::size_t index) {
    Node* kept = nullptr;
    std::size_t round_nodes = 0;
    for (std::size_t left = share(nodes, index, options.threads); left > 0; left -= round_nodes) {
      round_nodes = std::min(left, kRoundNodes);
      kept = run_round(round_nodes, kept, static_cast<unsigned char>(left / kRoundNodes));
      report_live_bytes((kept_nodes += round_nodes / 2) * sizeof(Node));
    }
    last_freed_nodes += round_nodes - round_nodes / 2;
    escape(kept);
  });
  report_calls(2 * nodes - kept_nodes, start);
  report("peak_live_bytes", (kept_nodes + last_freed_nodes) * sizeof(Node));
}

}  // namespace workload

// Copy-on-write after fork, and calloc that leaves fresh pages alone. --threads sets the number of children.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/chain.hpp"
#include "common/workload.hpp"

namespace workload {
namespace {

constexpr SizeRange kSizes{16, 257};
constexpr std::size_t kHoleEvery = 8;  // a hole is where a child's block would dirty one of its parent's pages
constexpr std::size_t kFullOrder = 4096;
constexpr std::size_t kBand = 16;  // only so many cells of a row are not zero, so most pages are never written

// A band matrix of ones, stored in full.
class Matrix {
 public:
  explicit Matrix(std::size_t order)
      : order_(order), cells_(static_cast<double*>(std::calloc(order * order, sizeof(double)))) {
    check(cells_ != nullptr, "out of memory");
    for (std::size_t row = 0; row < order; ++row) {
      for (std::size_t k = 0; k < kBand; ++k) cells_[row * order + (row + k) % order] = 1;
    }
  }
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;
  ~Matrix() { std::free(cells_); }

  [[nodiscard]] std::size_t order() const { return order_; }
  [[nodiscard]] double at(std::size_t row, std::size_t column) const { return cells_[row * order_ + column]; }

 private:
  std::size_t order_;
  double* cells_;
};

struct Cell {
  Cell* next;
  std::size_t row;
  std::size_t column;
  double value;
};

// Adds the cells of one row of the product that are not zero to the list `cells`.
Cell* multiply_row(const Matrix& left, const Matrix& right, std::size_t row, Cell* cells) {
  std::vector<double> sums(left.order());
  for (std::size_t k = 0; k < left.order(); ++k) {
    const double factor = left.at(row, k);
    if (factor == 0) continue;
    for (std::size_t column = 0; column < sums.size(); ++column) sums[column] += factor * right.at(k, column);
  }
  for (std::size_t column = 0; column < sums.size(); ++column) {
    if (sums[column] != 0) cells = new Cell{cells, row, column, sums[column]};
  }
  return cells;
}

// It stops itself when done, so that the parent can read its memory while all the children are alive.
[[noreturn]] void run_child(const Matrix& left, const Matrix& right, std::size_t index, std::size_t children) {
  Cell* cells = nullptr;
  for (std::size_t row = index; row < left.order(); row += children) cells = multiply_row(left, right, row, cells);
  double sum = 0;
  for (const Cell* cell = cells; cell != nullptr; cell = cell->next) sum += cell->value;
  check_contents(sum == static_cast<double>(share(left.order(), index, children) * kBand * kBand));
  std::_Exit(std::raise(SIGSTOP));
}

int wait_for(pid_t child, int flags) {
  int status = 0;
  check(waitpid(child, &status, flags) == child, "cannot wait for a child");
  return status;
}

}  // namespace

Description describe() {
  return {.summary = "A parent fills 512 MiB and callocs two matrices; its children multiply shares of them.",
          .default_threads = 4};
}

void run(const Options& options) {
  const Chain heap = thin_chain(build_chain(options.scaled(512 * kMiB), kSizes, Random(0)),
                                [](std::size_t position) { return position % kHoleEvery != 0; });
  escape(heap.head);
  const Matrix left(kBand + options.scaled(kFullOrder - kBand));
  const Matrix right(left.order());

  std::vector<pid_t> children(options.threads);
  for (std::size_t index = 0; index < children.size(); ++index) {
    children[index] = fork();
    check(children[index] >= 0, "cannot fork");
    if (children[index] == 0) run_child(left, right, index, children.size());
  }
  for (const pid_t child : children) check(WIFSTOPPED(wait_for(child, WUNTRACED)), "a child failed");

  std::size_t proportional = memory_bytes(getpid(), "Pss");
  std::size_t dirty = 0;
  for (const pid_t child : children) {
    proportional += memory_bytes(child, "Pss");
    dirty += memory_bytes(child, "Private_Dirty");
  }
  report("proportional_bytes", proportional);
  report("child_dirty_bytes", dirty / children.size());

  for (const pid_t child : children) {
    kill(child, SIGCONT);
    check(wait_for(child, 0) == 0, "a child failed");
  }
}

}  // namespace workload

#include <arena.hpp>
#include <cstdio>
#include <vector>

int main() {
  arena::Heap heap;
  const std::vector<int, arena::Allocator<int>> numbers(3, 7, heap);
  std::printf("%s %d\n", arena_version(), numbers.back());
}

#include <cstdio>

int main() {
  int* volatile number = new int;
  delete number;
  std::puts("hello");
}

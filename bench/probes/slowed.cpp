// Linked with arena, this makes a library that is slower by a known share, for checking what the bench can see. At exit
// it spins for $BENCH_SLOWER_PERCENT of the processor time that the process has used.
#include <cstdlib>
#include <ctime>

namespace {

[[gnu::destructor]] void waste_time() {
  const char* percent = secure_getenv("BENCH_SLOWER_PERCENT");
  if (percent == nullptr) return;
  const double end = static_cast<double>(std::clock()) * (1 + std::strtod(percent, nullptr) / 100);
  while (static_cast<double>(std::clock()) < end) {
  }
}

}  // namespace

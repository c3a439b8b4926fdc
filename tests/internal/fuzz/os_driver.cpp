// Mappings keep their contents, every failure is reported, and errno never changes.
#include <cerrno>

#include "internal/fuzz/drivers.hpp"
#include "internal/support/ledger.hpp"
#include "os/memory.hpp"
#include "os/residency.hpp"

namespace arena::fuzz {

void drive_os(Input input) {
  Ledger mappings;
  while (!input.empty()) {
    const size_t bytes = align_up(1 + input.size(20), os::page_size());
    const Range range = mappings.empty() ? Range{} : mappings.pick(input.below(256));
    const size_t faults = fake::faults();
    const auto worked = [&](bool result) {
      REQUIRE(errno == EDOM && result == (fake::faults() == faults));
      return result;
    };
    errno = EDOM;
    switch (range.empty() ? 0 : input.below(6)) {
      case 0:
        if (const uintptr_t start = os::map(bytes); worked(start != 0)) {
          REQUIRE(looks_zero({start, bytes}));
          mappings.add({start, bytes});
        }
        break;
      case 1:
        if (const uintptr_t start = os::remap(range, bytes); worked(start != 0))
          mappings.move(range.start, {start, bytes});
        break;
      case 2:
        mappings.remove(range.start);
        if (worked(os::discard(range))) REQUIRE(os::Residency().bytes_in(range) == 0 && looks_zero(range));
        mappings.add(range);
        break;
      case 3:
        worked(os::Residency().bytes_in({range.start, os::page_size()}) == os::page_size());
        break;
      case 4:
        worked(os::unmap(mappings.remove(range.start)));
        break;
      default:
        plan_a_fault(input);
    }
  }
  fake::heal();
  while (!mappings.empty()) REQUIRE(os::unmap(mappings.remove(mappings.pick(0).start)));
  REQUIRE(fake::mapped_bytes() == 0);
}

}  // namespace arena::fuzz

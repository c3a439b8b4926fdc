// The fuzzer's drivers on seeded random bytes. RC_PARAMS="seed=N max_success=M" in the environment chooses another run.
#include <rapidcheck.h>

#include "internal/fuzz/drivers.hpp"
#include "internal/support/isolated.hpp"

namespace arena::fuzz {
namespace {

class Layer : public testing::TestWithParam<size_t> {};

TEST_P(Layer, AgreesWithItsModel) {
  setenv("RC_PARAMS", "seed=1 max_success=30", 0);
  const Driver& driver = kDrivers[GetParam()];
  const auto any_byte = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint8_t>());
  const auto any_bytes = rc::gen::scale(12, rc::gen::container<std::vector<uint8_t>>(any_byte));
  for (const Machine& machine : driver.machines()) {
    EXPECT_TRUE(rc::check(machine.name, [&] {
      const std::vector<uint8_t> bytes = *any_bytes;
      return passes_on(machine, [&] { driver.drive(Input(bytes)); });
    }));
  }
}

INSTANTIATE_TEST_SUITE_P(Properties, Layer, testing::Range<size_t>(0, kDrivers.size()),
                         [](const auto& each) { return std::string(kDrivers[each.param].name); });

}  // namespace
}  // namespace arena::fuzz

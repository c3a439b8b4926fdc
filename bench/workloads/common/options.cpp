#include "common/options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace workload {
namespace {

constexpr std::size_t kMaxThreads = 100'000;
constexpr double kMaxScale = 1'000;
constexpr double kMaxIdleSeconds = 86'400;
constexpr std::size_t kMinBytes = 8;
constexpr std::size_t kMaxBytes = std::size_t{1} << 30;

}  // namespace

std::size_t Options::scaled(std::size_t full) const {
  return std::max<std::size_t>(1, static_cast<std::size_t>(std::llround(static_cast<double>(full) * scale)));
}

Options parse_options(int argc, char** argv, const Description& description) {
  Options options;
  options.threads = description.default_threads;
  double idle_seconds = 0;

  CLI::App app(description.summary);
  app.option_defaults()->always_capture_default();
  app.add_option("--threads", options.threads, "Number of threads")->check(CLI::Range(std::size_t{1}, kMaxThreads));
  app.add_option("--scale", options.scale, "Share of the full amount of work")->check(CLI::Range(0.0, kMaxScale));
  if (!description.forms.empty()) {
    options.form = description.forms.front();
    app.add_option("--form", options.form, "Variant")->transform(CLI::IsMember(description.forms, CLI::ignore_case));
  }
  if (description.default_bytes != 0) {
    options.bytes = description.default_bytes;
    app.add_option("--bytes", options.bytes, "Size of a block, such as 100 or 64K")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false))
        ->check(CLI::Range(kMinBytes, kMaxBytes));
  }
  if (description.has_working_set) {
    app.add_option("--working-set", options.working_set, "Hold so many times the usual number of blocks")
        ->check(CLI::Range(std::size_t{1}, kLargestWorkingSet));
  }
  if (description.has_dry_run) {
    app.add_flag("--dry-run", options.dry_run, "Start and synchronise the threads, but allocate no blocks");
  }
  if (description.has_idle_tail) {
    app.add_option("--idle", idle_seconds, "Seconds to sleep at the end")->check(CLI::Range(0.0, kMaxIdleSeconds));
  }
  try {
    app.parse(argc, argv);
    if (std::isnan(options.scale) || std::isnan(idle_seconds)) throw CLI::ValidationError("nan is not a number");
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error));  // NOLINT(concurrency-mt-unsafe): no thread has started
  }
  options.idle = std::chrono::duration<double>(idle_seconds);
  return options;
}

}  // namespace workload

// arena-stat shows the heap of a running process.
#include <getopt.h>

#include <clocale>
#include <cstdio>
#include <cstring>
#include <thread>

#include "common/memory.hpp"
#include "common/text.hpp"
#include "formats.hpp"
#include "settings/values.hpp"

namespace arena::outside {
namespace {

using std::chrono::milliseconds;

constexpr const char* kUsage = R"(usage: arena-stat [OPTION...] PID
Shows the heap of a running process that uses arena, without stopping it.

  --watch [INTERVAL]  repeat, with rates: every second, or such as 5, 500ms or 2min
  --count N           stop watching after N readings
  --json              write a line of JSON for each reading
  --prometheus        write Prometheus's text format
  --tree              sum the process and its descendants
  --version
  -h, --help
)";

constexpr int kCannotRead = 1;
constexpr int kWrongUsage = 2;

[[noreturn]] void stop(int status, const std::string& message) {
  std::fprintf(stderr, "arena-stat: %s%s\n", message.c_str(), status == kWrongUsage ? " (see --help)" : "");
  std::exit(status);
}

// ---- The command line ----

using Format = void (*)(Output&, const Survey&);

struct Options {
  pid_t id = 0;
  Scope scope = Scope::kProcess;
  Format format = write_report;
  milliseconds interval{1000};
  std::optional<uint64_t> count;
};

uint64_t parse_positive(const char* text, const char* what) {
  const uint64_t number = values::parse_count(text).value_or(0);
  if (number == 0 || number > INT_MAX) stop(kWrongUsage, "'" + for_terminal(text) + "' is not " + what);
  return number;
}

// A bare number is seconds, as for watch and vmstat.
milliseconds parse_interval(const std::string& text) {
  constexpr uint64_t kLongest = 24 * 60 * 60 * 1000;
  const bool is_bare = values::trim(text).find_first_not_of("0123456789.") == std::string::npos;
  const uint64_t length =
      values::parse_duration((text.starts_with('.') ? "0" : "") + text + (is_bare ? "s" : "")).value_or(0);
  if (length == 0 || length > kLongest) {
    stop(kWrongUsage, "'" + for_terminal(text) + "' is not an interval from 1ms to 24h, such as 5, 500ms or 2min");
  }
  return milliseconds(length);
}

void choose_format(Options& options, Format format) {
  if (options.format != write_report && options.format != format)
    stop(kWrongUsage, "give --json or --prometheus, not both");
  options.format = format;
}

// getopt stays at a word of short options until the last of them.
std::string option_text(std::string_view last_word) {
  return optopt == 0 || last_word.starts_with("--") ? std::string(last_word)
                                                    : std::string{'-', static_cast<char>(optopt)};
}

Options parse_options(int argc, char** argv) {
  constexpr std::array<option, 8> kOptions{{{"watch", optional_argument, nullptr, 'w'},
                                            {"count", required_argument, nullptr, 'c'},
                                            {"json", no_argument, nullptr, 'j'},
                                            {"prometheus", no_argument, nullptr, 'p'},
                                            {"tree", no_argument, nullptr, 't'},
                                            {"version", no_argument, nullptr, 'v'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {}}};
  Options options;
  const char* after_watch = nullptr;  // the interval, unless nothing else can be the process
  for (int code = 0; (code = getopt_long(argc, argv, ":h", kOptions.data(), nullptr)) != -1;) {
    switch (code) {
      case 'w':
        options.count = options.count.value_or(UINT64_MAX);
        if (optarg != nullptr) {
          options.interval = parse_interval(optarg);
        } else if (optind < argc && argv[optind][0] != '-') {
          after_watch = argv[optind++];
        }
        break;
      case 'c':
        options.count = parse_positive(optarg, "a number of readings");
        break;
      case 'j':
        choose_format(options, write_json);
        break;
      case 'p':
        choose_format(options, write_prometheus);
        break;
      case 't':
        options.scope = Scope::kTree;
        break;
      case 'v':
      case 'h':
        std::fputs(code == 'h' ? kUsage : "arena-stat " ARENA_VERSION_TEXT "\n", stdout);
        std::exit(0);
      case ':':
        stop(kWrongUsage, "--count needs a number");
      default:
        stop(kWrongUsage, "unknown option '" + for_terminal(option_text(argv[optind - 1])) + "'");
    }
  }
  const char* id = optind < argc ? argv[optind++] : std::exchange(after_watch, nullptr);
  if (id == nullptr || optind != argc) stop(kWrongUsage, "give the number of one process");
  options.id = static_cast<pid_t>(parse_positive(id, "the number of a process"));
  if (after_watch != nullptr) options.interval = parse_interval(after_watch);
  return options;
}

// ---- The readings ----

std::string describe(pid_t id, const Failure& failure) {
  const std::string process = "process " + std::to_string(id);
  switch (failure.cause) {
    case Cause::kNoProcess:
      return "no such process: " + std::to_string(id);
    case Cause::kEnded:
      return process + " has ended";
    case Cause::kNoPermission:
      return "no permission to read " + process + ": that takes the right to trace it, as root has";
    case Cause::kNoArena:
      return process + " does not use arena" + (failure.detail.empty() ? "" : ": " + failure.detail);
    case Cause::kOtherVersion:
      return process + " uses another version of arena (" + failure.detail + "); this reads " ARENA_VERSION_TEXT;
    case Cause::kDamaged:
      return "the heap of " + process + " is damaged: " + failure.detail;
    case Cause::kTooLarge:
      return "the heap of " + process + " is damaged, or too large: the limits are " +
             std::to_string(Memory::kMostTiB) + " TiB and " + std::to_string(Memory::kMostSeconds) + " s";
    case Cause::kSystem:
      break;
  }
  return "cannot read " + process + ": " + failure.detail;
}

void print(Format format, const Survey& survey) {
  std::array<char, 4 * kKiB> buffer{};
  Output out(buffer, [](void*, std::string_view bytes) {
    return std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size();
  });
  if (survey.rates && format != write_json) out << "\n";
  format(out, survey);
  if (!out.flush() || std::fflush(stdout) != 0) stop(kCannotRead, std::string("cannot write: ") + std::strerror(errno));
}

void run(const Options& options) {
  const Process root(options.id);
  std::optional<Survey> last;
  auto due = std::chrono::steady_clock::now();
  for (uint64_t left = options.count.value_or(1); left != 0; --left) {
    std::this_thread::sleep_until(due);
    due = std::chrono::steady_clock::now() + options.interval;
    Survey survey = take_survey(root, options.scope);
    for (const auto& [id, failure] : survey.omissions) {
      if (survey.readings.empty()) stop(kCannotRead, describe(id, failure));
      std::fprintf(stderr, "arena-stat: left out: %s\n", describe(id, failure).c_str());
    }
    if (last) survey.rates = rates_between(*last, survey);
    print(options.format, survey);
    last = std::move(survey);
  }
}

}  // namespace
}  // namespace arena::outside

int main(int argc, char** argv) {
  using namespace arena::outside;  // NOLINT(google-build-using-namespace): main must be global
  std::setlocale(LC_CTYPE, "C.UTF-8");
  const Options options = parse_options(argc, argv);
  try {
    run(options);
  } catch (const Failure& failure) {
    stop(kCannotRead, describe(options.id, failure));
  } catch (const std::bad_alloc&) {
    stop(kCannotRead, "out of memory");
  }
}

// arena-stat shows the heap of a running process.
#include <getopt.h>

#include <clocale>
#include <thread>

#include "common/command_line.hpp"
#include "formats.hpp"
#include "steer.hpp"

namespace arena::outside {

const char* const kToolName = "arena-stat";

namespace {

using std::chrono::milliseconds;

constexpr const char* kUsage = R"(usage: arena-stat [OPTION...] PID
Shows or steers the heap of a running process that uses arena, without stopping it.

  --watch [INTERVAL]  repeat, with rates: every second, or such as 5, 500ms or 2min
  --count N           stop watching after N readings
  --json              write a line of JSON for each reading
  --prometheus        write Prometheus's text format
  --tree              sum the process and its descendants, or steer them all
  --set NAME=VALUE    change a setting, such as ARENA_RESERVE=16MiB; may be repeated
  --trim              have it return all free memory to the kernel
  --force             go on although its seccomp filter might kill it for that
  --version
  -h, --help
)";

// ---- The command line ----

using Format = void (*)(Output&, const Survey&);

struct Options {
  pid_t id = 0;
  Scope scope = Scope::kProcess;
  Format format = write_report;
  milliseconds interval{1000};
  std::optional<uint64_t> count;
  Orders orders;
};

void choose_format(Options& options, Format format) {
  if (options.format != write_report && options.format != format)
    stop(kWrongUsage, "give --json or --prometheus, not both");
  options.format = format;
}

Options parse_options(int argc, char** argv) {
  constexpr std::array<option, 11> kOptions{{{"watch", optional_argument, nullptr, 'w'},
                                             {"count", required_argument, nullptr, 'c'},
                                             {"json", no_argument, nullptr, 'j'},
                                             {"prometheus", no_argument, nullptr, 'p'},
                                             {"tree", no_argument, nullptr, 't'},
                                             {"set", required_argument, nullptr, 's'},
                                             {"trim", no_argument, nullptr, 'r'},
                                             {"force", no_argument, nullptr, 'f'},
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
          options.interval = parse_time(optarg, "an interval");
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
      case 's':
        options.orders.add_setting(optarg);
        break;
      case 'r':
        options.orders.requests[requests::kTrim] = {};
        break;
      case ':':
        stop(kWrongUsage, optopt == 'c' ? "--count needs a number" : "--set needs NAME=VALUE");
      case 'f':
        options.orders.is_forced = true;
        break;
      default:
        end_at_option(code, argv, kUsage);
    }
  }
  const char* id = optind < argc ? argv[optind++] : std::exchange(after_watch, nullptr);
  if (id == nullptr || optind != argc) stop(kWrongUsage, "give the number of one process");
  options.id = static_cast<pid_t>(parse_positive(id, "the number of a process"));
  if (after_watch != nullptr) options.interval = parse_time(after_watch, "an interval");
  if (!options.orders.requests.empty() && (options.count || options.format != write_report)) {
    stop(kWrongUsage, "--set and --trim do not go with --watch, --count, --json or --prometheus");
  }
  return options;
}

// ---- The readings ----

void print_survey(Format format, const Survey& survey) {
  std::array<char, 4 * kKiB> buffer{};
  Output out(buffer, [](void*, std::string_view bytes) { return print(bytes), true; });
  if (survey.rates && format == write_report) out << "\n";
  format(out, survey);
  out.flush();
}

uint64_t milliseconds_since_1970() {
  return static_cast<uint64_t>(
      std::chrono::duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count());
}

void show(const Process& root, const Options& options) {
  std::optional<Survey> last;
  auto due = std::chrono::steady_clock::now();
  for (uint64_t left = options.count.value_or(1); left != 0; --left) {
    std::this_thread::sleep_until(due);
    due = std::chrono::steady_clock::now() + options.interval;
    Survey survey = take_survey(root, options.scope);
    for (const auto& [id, failure] : survey.omissions) {
      if (survey.readings.empty()) stop(kFailed, describe(id, failure));
      say("left out: " + describe(id, failure));
    }
    if (last) survey.rates = rates_between(*last, survey);
    if (options.count) survey.timestamp = milliseconds_since_1970();
    print_survey(options.format, survey);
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
    const Process root(options.id);
    if (!options.orders.requests.empty()) return steer(root, options.scope, options.orders);
    show(root, options);
  } catch (const Failure& failure) {
    stop(kFailed, describe(options.id, failure));
  } catch (const std::bad_alloc&) {
    stop(kFailed, "out of memory");
  }
}

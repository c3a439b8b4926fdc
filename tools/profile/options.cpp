#include "options.hpp"

#include <getopt.h>

#include <algorithm>
#include <filesystem>

#include "api/requests.hpp"
#include "common/command_line.hpp"
#include "common/text.hpp"
#include "settings/values.hpp"

namespace arena::outside {
namespace {

constexpr const char* kUsage = R"(usage: arena-profile [OPTION...] PID
       arena-profile [OPTION...] -- COMMAND [ARGUMENT...]
       arena-profile [OPTION...] FILE...
Shows which functions hold the heap's memory: in a running process that uses
arena, in a command, or in saved profiles.

  --for TIME     sample the process for so long: 30s, or such as 5, 500ms or 2min
  --rate SIZE    take a sample every so many bytes, such as 16KiB
  --force        sample it although its seccomp filter might kill it for that
  --by MEASURE   rank by live, peak, allocated or growth
  --top N        list N functions, instead of 10
  --skip REGEX   count these functions' bytes for their callers; may be repeated
  --html FILE    write a page with a flame graph
  --output FILE  write the profile for pprof
  --version
  -h, --help
)";

uint64_t parse_rate(const char* text) {
  const uint64_t rate = values::parse_size(text).value_or(0);
  if (rate == 0 || rate > requests::kCoarsestRate) {
    stop(kWrongUsage, "'" + for_terminal(text) + "' is not a rate from 1 to " + size_text(requests::kCoarsestRate));
  }
  return rate;
}

Measure parse_measure(const char* text) {
  for (size_t measure = 0; measure < kMeasureNames.size(); ++measure) {
    if (values::same_word(values::trim(text), kMeasureNames[measure])) return static_cast<Measure>(measure);
  }
  stop(kWrongUsage, "--by takes live, peak, allocated or growth, not '" + for_terminal(text) + "'");
}

Pattern parse_pattern(const char* text) {
  try {
    return Pattern(text);
  } catch (const Problem& problem) {
    stop(kWrongUsage, problem.message);
  }
}

// `--output heap.prof.*` is an easy slip, and would cost the first of them.
void refuse_to_overwrite(const Options& options) {
  namespace fs = std::filesystem;
  std::vector<std::string> used = options.files;
  for (const std::optional<std::string>& target : {options.html, options.output}) {
    if (!target) continue;
    for (const std::string& other : used) {
      std::error_code ignored;
      if (fs::equivalent(*target, other, ignored) ||
          fs::absolute(*target, ignored).lexically_normal() == fs::absolute(other, ignored).lexically_normal()) {
        stop(kWrongUsage, "'" + for_terminal(*target) + "' is named twice, and would be overwritten");
      }
    }
    used.push_back(*target);
  }
}

bool is_number(const std::string& word) { return values::parse_count(word).has_value(); }

}  // namespace

// The "-" has getopt hand over the other words in their order, and stop at "--".
Options parse_options(int argc, char** argv) {
  constexpr std::array<option, 11> kOptions{{{"for", required_argument, nullptr, 't'},
                                             {"rate", required_argument, nullptr, 'r'},
                                             {"force", no_argument, nullptr, 'f'},
                                             {"by", required_argument, nullptr, 'b'},
                                             {"top", required_argument, nullptr, 'n'},
                                             {"skip", required_argument, nullptr, 's'},
                                             {"html", required_argument, nullptr, 'p'},
                                             {"output", required_argument, nullptr, 'o'},
                                             {"version", no_argument, nullptr, 'v'},
                                             {"help", no_argument, nullptr, 'h'},
                                             {}}};
  Options options;
  bool has_time = false;
  for (int code = 0; (code = getopt_long(argc, argv, "-:h", kOptions.data(), nullptr)) != -1;) {
    switch (code) {
      case 1:
        options.files.emplace_back(optarg);
        break;
      case 't':
        options.sampling.time = parse_time(optarg, "a time");
        has_time = true;
        break;
      case 'r':
        options.sampling.rate = parse_rate(optarg);
        break;
      case 'f':
        options.sampling.is_forced = true;
        break;
      case 'b':
        options.view.measure = parse_measure(optarg);
        break;
      case 'n':
        options.view.rows = parse_positive(optarg, "a number of functions");
        break;
      case 's':
        options.view.skipped.push_back(parse_pattern(optarg));
        break;
      case 'p':
        options.html = optarg;
        break;
      case 'o':
        options.output = optarg;
        break;
      default:
        end_at_option(code, argv, kUsage);
    }
  }
  if (optind < argc) options.command = argv + optind;
  const bool has_number = std::ranges::any_of(options.files, is_number);
  if ((options.command != nullptr) != options.files.empty() || (has_number && options.files.size() != 1)) {
    stop(kWrongUsage, "give the number of one process, or files, or a command after --");
  }
  if (has_number)
    options.id =
        static_cast<pid_t>(parse_positive(std::exchange(options.files, {})[0].c_str(), "the number of a process"));
  if (has_time && options.id == 0) stop(kWrongUsage, "--for goes only with the number of a process");
  if (options.sampling.rate && !options.files.empty()) stop(kWrongUsage, "--rate does not go with files");
  options.view.always_shows_peak = options.command != nullptr;
  refuse_to_overwrite(options);
  return options;
}

}  // namespace arena::outside

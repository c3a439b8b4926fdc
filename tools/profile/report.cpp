#include "report.hpp"

#include <algorithm>
#include <unordered_map>

#include "common/text.hpp"

namespace arena::outside {
namespace {

int64_t amount_of(const Stack& stack, Measure measure) {
  const uint64_t bytes = stack.values[measure == Measure::kPeak        ? profile::kPeakBytes
                                      : measure == Measure::kAllocated ? profile::kTotalBytes
                                                                       : profile::kLiveBytes];
  return static_cast<int64_t>(bytes - (measure == Measure::kGrowth ? stack.earlier_live_bytes : 0));
}

struct Row {
  Text function = nullptr;
  std::array<int64_t, kMeasureNames.size()> amounts{};
  const Stack* heaviest = nullptr;

  [[nodiscard]] int64_t amount(Measure measure) const { return amounts[static_cast<size_t>(measure)]; }
};

// Each stack counts for one function. The largest row is first.
std::vector<Row> rows_by(Measure measure, const Profile& of, const Blame& blame) {
  std::unordered_map<Text, Row> functions;
  for (const Stack& stack : of.stacks) {
    const Text function = blame.calls_of(stack)[0].name;
    Row& row = functions.try_emplace(function, Row{function, {}, &stack}).first->second;
    for (size_t each = 0; each < row.amounts.size(); ++each)
      row.amounts[each] += amount_of(stack, static_cast<Measure>(each));
    if (amount_of(stack, measure) > amount_of(*row.heaviest, measure)) row.heaviest = &stack;
  }
  std::vector<Row> rows;
  for (const auto& [function, row] : functions) {
    if (row.amount(measure) != 0) rows.push_back(row);
  }
  std::ranges::sort(rows, [&](const Row& one, const Row& other) {
    return one.amount(measure) != other.amount(measure) ? one.amount(measure) > other.amount(measure)
                                                        : *one.function < *other.function;
  });
  return rows;
}

std::string column(const std::string& text, size_t width) {
  return std::string(subtract_or_zero(width, text.size()), ' ') + text;
}

std::string change_text(int64_t bytes) {
  return bytes == 0 ? "0" : (bytes > 0 ? "+" : "-") + size_text(static_cast<uint64_t>(std::abs(bytes)));
}

// Cut at a character's start.
std::string shortened(const std::string& text, size_t length) {
  if (text.size() <= length) return text;
  while ((text[length] & 0xc0) == 0x80) --length;
  return text.substr(0, length) + "...";
}

bool is_main(const std::string& name) { return name == "main" || name.ends_with("::main"); }

class Table {
 public:
  Table(const Profile& of, const Blame& blame, Measure measure)
      : blame_(blame),
        shown_(measure == Measure::kGrowth ? Measure::kLive : measure),
        has_growth_(shown_ == Measure::kLive && !of.growth.empty()),
        rows_(rows_by(measure, of, blame)),
        total_(total_of(of, shown_)) {}

  [[nodiscard]] std::string text(size_t most_rows) const {
    if (rows_.empty()) return "";
    std::string text =
        "\n" + cells(std::string(kMeasureNames[static_cast<size_t>(shown_)]), "share", "growth") + "function\n";
    Row rest;
    for (size_t index = 0; index < rows_.size(); ++index) {
      if (index < most_rows) {
        text += figures(rows_[index]) + describe_calls(rows_[index]);
      } else {
        std::ranges::transform(rest.amounts, rows_[index].amounts, rest.amounts.begin(), std::plus());
      }
    }
    if (rows_.size() > most_rows) text += figures(rest) + "in " + std::to_string(rows_.size() - most_rows) + " more\n";
    return text;
  }

 private:
  [[nodiscard]] std::string cells(const std::string& bytes, const std::string& share, const std::string& growth) const {
    return column(bytes, 12) + column(share, 8) + (has_growth_ ? column(growth, 13) : "") + "  ";
  }

  [[nodiscard]] std::string figures(const Row& row) const {
    std::array<char, 16> share{};
    std::snprintf(share.data(), share.size(), "%.1f%%",
                  100 * static_cast<double>(row.amount(shown_)) / static_cast<double>(std::max<int64_t>(total_, 1)));
    return cells(size_text(static_cast<uint64_t>(row.amount(shown_))), share.data(),
                 change_text(row.amount(Measure::kGrowth)));
  }

  // A function that holds a tenth or more also gets the callers of its heaviest stack.
  [[nodiscard]] std::string describe_calls(const Row& row) const {
    constexpr size_t kCallers = 3;
    constexpr size_t kLongestShown = 160;
    const auto line = [](const Call& call) {
      return shortened(*call.name, kLongestShown) +
             (call.place->empty() ? "" : "  " + shortened(*call.place, 4 * kKiB)) + "\n";
    };
    const std::vector<Call> calls = blame_.calls_of(*row.heaviest);
    std::string text = line(calls[0]);
    size_t callers = row.amount(shown_) >= total_ / 10 ? kCallers : 0;
    for (size_t depth = 1; depth < calls.size() && callers != 0 && !is_main(*calls[depth - 1].name); ++depth) {
      if (!calls[depth].is_plumbing) text += cells("", "", "") + "  from " + line(calls[depth]), --callers;
    }
    return text;
  }

  const Blame& blame_;
  Measure shown_;
  bool has_growth_;
  std::vector<Row> rows_;
  int64_t total_;
};

}  // namespace

int64_t total_of(const Profile& of, Measure measure) {
  int64_t total = 0;
  for (const Stack& stack : of.stacks) total += amount_of(stack, measure);
  return total;
}

std::string title_of(const Profile& of) {
  return (of.process_id ? "process " + std::to_string(*of.process_id) : "a process") +
         (of.process_name.empty() ? "" : " (" + for_terminal(of.process_name.substr(0, 255)) + ")");
}

std::string report_on(const Profile& of, const Blame& blame, const View& view) {
  const uint64_t live = of.total(profile::kLiveBytes);
  const uint64_t peak = of.total(profile::kPeakBytes);
  std::string text = title_of(of) + ", " + of.source + "\n" + size_text(live) + " live, " + size_text(peak) +
                     " at the peak, " + size_text(of.total(profile::kTotalBytes)) + " allocated in all\n";
  if (!view.measure && (view.always_shows_peak || peak / 2 > live))
    text += Table(of, blame, Measure::kPeak).text(view.rows);
  text += Table(of, blame, view.measure.value_or(Measure::kLive)).text(view.rows);

  // The standard error of n samples is at most 1 / sqrt(n).
  constexpr uint64_t kFewSamples = 25;
  text += "\n";
  if (!of.growth.empty()) text += "Growth is " + of.growth + ".\n";
  for (const std::string& note : of.notes) text += note + "\n";
  if (of.rate >= kKiB) {
    text += "A sample stands for up to " + size_text(of.rate) +
            (peak < kFewSamples * of.rate ? ", so these figures are rough: sample for longer, or at a lower rate.\n"
                                          : ".\n");
  }
  return text;
}

}  // namespace arena::outside

#include "formats.hpp"

#include <cmath>
#include <cstdio>
#include <utility>

#include "common/command_line.hpp"
#include "common/text.hpp"
#include "stats/reports.hpp"

namespace arena::outside {
namespace {

using stats::write_field;
using stats::write_row;

// Together, the places are all that is resident.
struct Place {
  uint64_t bytes;
  const char* name;
  const char* sentence;
};

Place largest_place(const Figures& figures) {
  const arena_stats& totals = figures.census.totals;
  const std::array<Place, 5> places{{
      {totals.live_bytes - totals.untouched_bytes, "live", "live, in blocks that the program has not freed"},
      {figures.scattered_bytes(), "scattered", "scattered between live blocks, on pages that cannot go back"},
      {figures.waiting_bytes, "waiting", "free, and waiting to go back to the kernel"},
      {figures.outside_bytes(), "outside", "outside arena's heap"},
      {totals.bookkeeping_bytes, "bookkeeping", "arena's bookkeeping"},
  }};
  return std::ranges::max(places, {}, &Place::bytes);
}

std::string rate_text(double rate) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%.1f", rate);
  return text.data();
}

// ---- For people ----

void write_title(Output& out, const Survey& survey) {
  const Reading& first = survey.readings[0];
  out << title_of(survey.root);
  if (survey.scope == Scope::kTree) out << " and its descendants, " << survey.readings.size() << " with arena";
  out << ": arena " << for_terminal(first.library_version) << ", design " << first.design() << ", "
      << survey.sum.threads << (survey.sum.threads == 1 ? " thread" : " threads");
  out << (survey.sum.helper_threads == 0 ? ", no helper\n" : " with the helper\n");
}

void write_processes(Output& out, const Survey& survey) {
  constexpr size_t kShown = 16;
  std::vector<const Reading*> largest;
  largest.reserve(survey.readings.size());
  for (const Reading& reading : survey.readings) largest.push_back(&reading);
  std::ranges::sort(largest, std::greater(),
                    [](const Reading* of) { return of->figures.census.totals.resident_bytes; });
  out << "     process        live    resident     outside\n";
  for (const Reading* reading : std::span(largest).first(std::min(largest.size(), kShown))) {
    out.right_aligned(std::to_string(reading->process.id()), 12);
    stats::write_size(out, reading->figures.census.totals.live_bytes);
    stats::write_size(out, reading->figures.census.totals.resident_bytes);
    write_row(out, reading->figures.outside_bytes(), "") << for_terminal(reading->process.name()) << "\n";
  }
  if (largest.size() > kShown) out << "  and " << largest.size() - kShown << " smaller\n";
}

void write_settings(Output& out, const Reading& reading) {
  constexpr size_t kWidth = 100;
  std::string line = "  settings:";
  for (size_t setting = 0; setting < kSettingCount; ++setting) {
    if (reading.settings[setting].empty()) continue;
    const std::string entry = std::string(setting_name(setting)) + "=" + for_terminal(reading.settings[setting]);
    if (line.size() + entry.size() >= kWidth) out << std::exchange(line, "   ") << "\n";
    line += " " + entry;
  }
  out << line << "\n";
  if (reading.sampling_rate != 0)
    out << "  The heap profile is on, with a sample every "
        << size_text(std::min<uint64_t>(reading.sampling_rate, kKiB * kGiB)) << ".\n";
}

void write_places(Output& out, const Figures& figures) {
  const arena_stats& totals = figures.census.totals;
  write_row(out, totals.resident_bytes + figures.outside_bytes(), "resident, heap and all\n");
  write_row(out, totals.live_bytes - totals.untouched_bytes, "  live\n");
  write_row(out, figures.scattered_bytes(), "  scattered between live blocks\n");
  write_row(out, figures.waiting_bytes, "  waiting to go back\n");
  write_row(out, totals.bookkeeping_bytes, "  bookkeeping\n");
  write_row(out, figures.outside_bytes(), "  outside the heap: ")
      << size_text(figures.process.files) << " of files, " << size_text(figures.process.shared) << " shared, "
      << size_text(figures.outside_anonymous_bytes()) << " of stacks and other\n";
  if (figures.process.swapped != 0) write_row(out, figures.process.swapped, "in swap, which counts as untouched\n");
}

void write_rates(Output& out, const Rates& rates) {
  constexpr double kMost = 0x1p60;
  const auto bytes = [&](double rate) { return size_text(static_cast<uint64_t>(std::min(std::abs(rate), kMost))); };
  const auto change = [&](double rate) { return (rate < 0 ? "-" : "+") + bytes(rate); };
  out << "  rates: live " << change(rates.live_bytes) << "/s, resident " << change(rates.resident_bytes)
      << "/s, returned " << bytes(rates.returned_bytes) << "/s,\n    system calls " << rate_text(rates.system_calls)
      << "/s, frees from other threads " << rate_text(rates.remote_frees) << "/s, contended locks "
      << rate_text(rates.contended_locks) << "/s\n";
}

void write_verdict(Output& out, const Figures& figures) {
  const Place place = largest_place(figures);
  const uint64_t all = figures.census.totals.resident_bytes + figures.outside_bytes();
  out << "Most of the memory (" << size_text(place.bytes) << " of " << size_text(all) << ") is " << place.sentence
      << ".\n";
}

bool is_estimated(const Survey& survey) { return std::ranges::any_of(survey.readings, &Reading::is_estimated); }

// ---- For programs ----

void write_text_field(Output& out, std::string_view name, std::string_view text) {
  out << ",\"" << name << "\":" << for_json(text);
}

void write_json_figures(Output& out, const Process& process, const Reading& like, const Figures& figures) {
  out << "\"pid\":" << std::to_string(process.id());
  write_text_field(out, "name", process.name());
  write_text_field(out, "design", like.design());
  write_text_field(out, "library_version", like.library_version);
  stats::write_json_fields(out, figures.census);
  write_field(out, "threads", figures.threads);
  write_field(out, "helper_threads", figures.helper_threads);
  write_field(out, "scattered_bytes", figures.scattered_bytes());
  write_field(out, "waiting_bytes", figures.waiting_bytes);
  write_field(out, "outside_bytes", figures.outside_bytes());
  write_field(out, "process_resident_bytes", figures.process.resident());
  write_field(out, "process_file_bytes", figures.process.files);
  write_field(out, "process_shared_bytes", figures.process.shared);
  write_field(out, "process_swapped_bytes", figures.process.swapped);
  write_field(out, "sampling_rate", like.sampling_rate);
  write_text_field(out, "most_memory", largest_place(figures).name);
  for (size_t setting = 0; setting < kSettingCount; ++setting) {
    out << (setting == 0 ? ",\"settings\":{" : ",") << for_json(setting_name(setting)) << ":"
        << for_json(like.settings[setting]);
  }
  out << "}";
}

void write_json_rates(Output& out, const Rates& rates) {
  out << ",\"per_second\":{\"live_bytes\":" << rate_text(rates.live_bytes)
      << ",\"resident_bytes\":" << rate_text(rates.resident_bytes)
      << ",\"returned_bytes\":" << rate_text(rates.returned_bytes)
      << ",\"system_calls\":" << rate_text(rates.system_calls) << ",\"remote_frees\":" << rate_text(rates.remote_frees)
      << ",\"contended_locks\":" << rate_text(rates.contended_locks) << "}";
}

}  // namespace

void write_report(Output& out, const Survey& survey) {
  write_title(out, survey);
  stats::write_figures(out, survey.sum.census);
  write_settings(out, survey.readings[0]);
  if (survey.scope == Scope::kTree) write_processes(out, survey);
  if (survey.rates) write_rates(out, *survey.rates);
  if (is_estimated(survey)) out << "  Resident bytes are estimates: the page map in /proc could not be opened.\n";
  write_places(out, survey.sum);
  write_verdict(out, survey.sum);
}

void write_json(Output& out, const Survey& survey) {
  out << "{\"version\":" << stats::kJsonVersion << ",";
  write_json_figures(out, survey.root, survey.readings[0], survey.sum);
  out << ",\"resident_is_estimated\":" << (is_estimated(survey) ? "true" : "false");
  if (survey.rates) write_json_rates(out, *survey.rates);
  if (survey.scope == Scope::kTree) {
    write_field(out, "unread_processes", survey.omissions.size());
    for (const Reading& reading : survey.readings) {
      out << (&reading == survey.readings.data() ? ",\"processes\":[{" : ",{");
      write_json_figures(out, reading.process, reading, reading.figures);
      out << "}";
    }
    out << "]";
  }
  out << "}\n";
}

}  // namespace arena::outside

#include "recorder.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cinttypes>
#include <climits>

#include "os/process.hpp"
#include "symbols.hpp"

namespace arena::outside {
namespace {

using profile::Site;
using Values = std::array<uint64_t, profile::kValueCount>;

// map_files has even a file that was deleted or replaced, but only for root, and exe has the program's for anyone. A
// path may be of our file system or of the process's own.
std::shared_ptr<const File> open_mapped_file(const Process& process, const Mapping& mapping) {
  std::array<char, 64> range{};
  std::snprintf(range.data(), range.size(), "/proc/%d/map_files/%" PRIxPTR "-%" PRIxPTR, process.thread(),
                mapping.range.start, mapping.range.end());
  if (auto file = open_plain_file(range.data())) return file;
  for (const std::string& path : {process.path_of("root") + mapping.path, mapping.path, process.path_of("exe")}) {
    struct stat status {};
    auto file = open_plain_file(path);
    if (file != nullptr && fstat(file->descriptor(), &status) == 0 && status.st_ino == mapping.inode) return file;
  }
  return nullptr;
}

std::vector<Values> read_values(Memory& memory, std::span<const Site* const> sites, uint64_t peak) {
  std::vector<Values> all;
  std::vector<Copy<Site>> copies(IOV_MAX);
  Values sums{};
  while (all.size() < sites.size()) {
    const size_t count = std::min(sites.size() - all.size(), copies.size());
    std::vector<iovec> theirs;
    for (const Site* site : sites.subspan(all.size(), count)) theirs.push_back({const_cast<Site*>(site), sizeof(Site)});
    if (!memory.try_read(theirs, std::array{iovec{copies.data(), count * sizeof(Site)}})) {
      throw Failure{Cause::kDamaged, "the address of a stack is wrong"};
    }
    for (Copy<Site>& site : std::span(copies).first(count)) {
      const Values& values = all.emplace_back(site->values(peak));
      for (size_t value = 0; value < values.size(); ++value) {
        if (values[value] >= Profile::kMostBytes - sums[value])
          throw Failure{Cause::kDamaged, "its profile was overwritten"};
        sums[value] += values[value];
      }
    }
  }
  return all;
}

}  // namespace

// Sites are only ever added, at the list's start. The result has the oldest first.
std::vector<Recorder::NewSite> Recorder::read_new_sites(Memory& memory, const Site* newest) const {
  std::vector<NewSite> found;
  std::unordered_set<const Site*> seen;
  size_t frames = frames_;
  for (const Site* remote = newest; remote != (sites_.empty() ? nullptr : sites_.back());) {
    if (!seen.insert(remote).second) throw Failure{Cause::kDamaged, "the list of its stacks is a circle"};
    Copy<Site> site = memory.copy(remote, "a stack");
    std::vector<uintptr_t> addresses(std::min(site->depth, profile::kMostFrames));
    if (site->depth == 0 || site->depth > profile::kMostFrames ||
        !memory.try_read(address_of(remote + 1), std::as_writable_bytes(std::span(addresses)))) {
      throw Failure{Cause::kDamaged, "a stack was overwritten"};
    }
    if ((frames += addresses.size()) > Profile::kMostFramesInAll ||
        sites_.size() + found.size() == Profile::kMostStacks) {
      throw Failure{Cause::kSystem, "its profile has over " + std::to_string(Profile::kMostStacks) + " stacks or " +
                                        std::to_string(Profile::kMostFramesInAll) + " frames"};
    }
    found.push_back({remote, std::move(addresses)});
    remote = site->older;
  }
  std::ranges::reverse(found);
  return found;
}

std::optional<size_t> Recorder::module_at(uintptr_t address, const std::vector<Mapping>& mappings) {
  const auto mapping =
      std::ranges::upper_bound(mappings, address, {}, [](const Mapping& each) { return each.range.end(); });
  if (mapping == mappings.end() || !mapping->range.contains(address) || !mapping->is_code || mapping->inode == 0)
    return std::nullopt;
  std::vector<Module>& modules = profile_.modules;
  const Text path = text_of(mapping->path);
  const auto known = std::ranges::find_if(
      modules, [&](const Module& module) { return module.range.contains(address) && module.path == path; });
  if (known != modules.end()) return known - modules.begin();
  const Process& process = target_.process();
  modules.push_back({mapping->range, mapping->offset, path, text_of(""), open_mapped_file(process, *mapping),
                     process.path_of("root")});
  return modules.size() - 1;
}

void Recorder::add_stack(const NewSite& site, const std::vector<Mapping>& mappings) {
  Stack& stack = profile_.stacks.emplace_back();
  for (const uintptr_t return_address : site.return_addresses) {
    const uintptr_t call = return_address - 1;
    const auto [entry, is_new] = locations_.try_emplace(call, profile_.locations.size());
    if (is_new) profile_.locations.push_back({call, module_at(call, mappings)});
    stack.locations.push_back(entry->second);
  }
  frames_ += stack.locations.size();
  sites_.push_back(site.remote);
}

// Nothing is kept until the process is known to have been there throughout.
void Recorder::read() {
  const Clock::time_point start = Clock::now();
  target_.check_presence();
  const Process process = target_.process();
  Copy<profile::Ledger> ledger = target_.read(target_.record().ledger);
  std::vector<NewSite> new_sites;
  std::vector<Values> values;
  std::vector<Mapping> mappings;
  try {
    Memory memory(process);
    new_sites = read_new_sites(memory, ledger->newest.load(kRelaxed));
    std::vector<const Site*> sites = sites_;
    for (const NewSite& site : new_sites) sites.push_back(site.remote);
    values = read_values(memory, sites, target_.read(target_.record().ledger)->peak.load(kRelaxed));
    if (!new_sites.empty()) mappings = process.mappings();
  } catch (const Failure&) {
    target_.check_presence();
    if (process.is_unchanged()) throw;
    return;  // only the thread that we read through has ended
  }
  target_.check_presence();
  if (!process.is_unchanged()) return;

  for (const NewSite& site : new_sites) add_stack(site, mappings);
  for (size_t index = 0; index < values.size(); ++index) profile_.stacks[index].values = values[index];
  profile_.identity = std::string(profile::kProcessComment) + std::to_string(process.id()) +
                      std::string(profile::kArmedComment) + std::to_string(ledger->armed_at);
  profile_.process_id = process.id();
  profile_.process_name = process.name();
  profile_.time = os::nanoseconds_now();
  if (ledger->rate != 0) profile_.rate = std::min<uint64_t>(ledger->rate, kKiB * kGiB);
  last_reading_ = Clock::now();
  next_reading_ = last_reading_ + 9 * (last_reading_ - start);
  remember_live_bytes();
}

void Recorder::read_if_due() {
  if (Clock::now() >= next_reading_) read();
}

// However long the run, the readings that are kept are few and evenly spread.
void Recorder::remember_live_bytes() {
  constexpr size_t kMostKept = 32;
  if (!history_.empty() && last_reading_ < history_.back().time + history_step_) return;
  Earlier& now = history_.emplace_back(Earlier{last_reading_, {}});
  for (const Stack& stack : profile_.stacks) now.live_bytes.push_back(stack.values[profile::kLiveBytes]);
  if (history_.size() <= kMostKept) return;
  for (size_t index = 1; index <= kMostKept / 2; ++index) history_[index] = std::move(history_[2 * index]);
  history_.resize(kMostKept / 2 + 1);
  history_step_ = (history_.back().time - history_.front().time) / (kMostKept / 2);
}

Profile Recorder::with_growth() const {
  Profile result = profile_;
  if (history_.empty()) return result;
  const Clock::time_point middle = history_[0].time + (last_reading_ - history_[0].time) / 2;
  const Earlier& earlier = *std::ranges::min_element(
      history_, {}, [&](const Earlier& each) { return std::chrono::abs(each.time - middle); });
  if (earlier.time == last_reading_) return result;
  for (size_t index = 0; index < earlier.live_bytes.size(); ++index)
    result.stacks[index].earlier_live_bytes = earlier.live_bytes[index];
  result.growth = "over the last " + seconds_text(last_reading_ - earlier.time);
  return result;
}

}  // namespace arena::outside

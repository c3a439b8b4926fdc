#include "common/locate.hpp"

#include <cstring>
#include <set>

#include "common/text.hpp"

namespace arena::outside {
namespace {

using stats::Record;

// Those of programs and libraries, and not of files that are only data.
std::vector<Mapping> loaded_mappings(const Process& process) {
  std::vector<Mapping> mappings = process.mappings();
  std::set<std::pair<std::string, uint64_t>> loaded;
  for (const Mapping& mapping : mappings) {
    if (mapping.is_code && mapping.inode != 0) loaded.emplace(mapping.device, mapping.inode);
  }
  std::erase_if(mappings, [&](const Mapping& mapping) { return !loaded.contains({mapping.device, mapping.inode}); });
  return mappings;
}

template <typename Visit>
void for_each_magic(Memory& memory, Range range, Visit visit) {
  std::array<uint64_t, 2 * kKiB> buffer;
  for (uintptr_t start = range.start; start < range.end(); start += sizeof buffer) {
    const std::span words(buffer.data(), range.overlap({start, sizeof buffer}).bytes / sizeof(uint64_t));
    if (!memory.try_read_touched(start, std::as_writable_bytes(words))) continue;
    for (size_t index = 0; index < words.size(); ++index) {
      if (words[index] == Record::kMagic) visit(pointer_to<const Record>(start + index * sizeof(uint64_t)));
    }
  }
}

// The record has its magic only once the library has started. The names that a library exports are near its start.
[[noreturn]] void explain_absence(const std::vector<Mapping>& mappings, Memory& memory) {
  for (const Mapping& mapping : mappings) {
    std::string head(std::min(mapping.range.bytes, 16 * kKiB), '\0');
    if (mapping.offset != 0 || !memory.try_read(mapping.range.start, std::as_writable_bytes(std::span(head)))) continue;
    const auto names = [&](const char* symbol) { return head.find(symbol) != std::string::npos; };
    if (names("arena_record") && names("arena_version"))
      throw Failure{Cause::kNoArena, "it is loaded, but not started"};
  }
  throw Failure{Cause::kNoArena};
}

}  // namespace

std::string library_version_of(const Record& record) {
  return {record.library_version.data(), strnlen(record.library_version.data(), record.library_version.size())};
}

bool is_helper_running(uint32_t state) { return state == returning::kTicking || state == returning::kParked; }

std::string text_of_setting(const Settings& source, size_t setting) {
  std::array<char, PATH_MAX> text{};
  Output out(text);
  write_setting(out, source, setting);
  return std::string(out.held());
}

Copy<Record> find_record(const Process& process, Memory& memory) {
  const std::vector<Mapping> mappings = loaded_mappings(process);
  std::optional<Copy<Record>> best;
  size_t most_used = 0;
  std::optional<std::string> other_version;
  const auto consider = [&](const Record* remote) {
    Copy<Record> record = memory.copy(remote, "arena's record");
    if (record->version != Record::kVersion || record->layout != Record::kLayout) {
      other_version = for_terminal(library_version_of(*record)) + " with another layout";
    } else if (const size_t used = memory.copy(record->account, "the account")->used; !best || used > most_used) {
      best = record;
      most_used = used;
    }
  };
  for (const Mapping& mapping : mappings) {
    if (mapping.is_data) for_each_magic(memory, mapping.range, consider);
  }
  if (best) return *best;
  if (other_version) throw Failure{Cause::kOtherVersion, *other_version};
  explain_absence(mappings, memory);
}

}  // namespace arena::outside

// The names of functions go into the file. `go tool pprof` could find them only in a program built with -g, and only
// while that is at hand.
#include "profile/pprof.hpp"

#include <algorithm>
#include <cerrno>

#include "os/files.hpp"
#include "os/process.hpp"
#include "os/scratch.hpp"
#include "profile/code.hpp"
#include "profile/format.hpp"
#include "profile/protobuf.hpp"
#include "profile/sites.hpp"
#include "settings/settings.hpp"

namespace arena::profile {
namespace {

using protobuf::write_bytes;
using protobuf::write_message;
using protobuf::write_numbers;

// A return address, which is also its id. Mappings and functions have the index of their name as theirs, or 0.
struct Location {
  uintptr_t address;
  uint32_t mapping;
  uint32_t function;

  // The call itself, which may be the last instruction of its function.
  [[nodiscard]] uintptr_t call() const { return address - 1; }
};

struct Buffers {
  std::array<char, 64 * kKiB> file;
  std::array<char, 4 * kKiB> message;
  os::Lines::Room maps;
};

class Writer {
 public:
  Writer(int file, Buffers& buffers) : file_(file), buffers_(buffers), out_(buffers.file, drain, this) {}

  // `table` is zeroed. Its size is a power of two, and more than the number of frames.
  bool write(const Site* newest, std::span<Location> table) {
    write_header();
    for (const Site* site = newest; site != nullptr; site = site->older) {
      write_sample(*site);
      for (const uintptr_t address : site->stack()) add_once(table, address);
    }
    const std::span<Location> locations = sorted(table);
    CodeMappings mappings(buffers_.maps);
    while (const std::optional<CodeMapping> mapping = mappings.next())
      write_mapping(*mapping, within(locations, mapping->range));
    for (const Location& location : locations) write_location(location);
    return out_.flush();
  }

  [[nodiscard]] int error() const { return error_; }

 private:
  static bool drain(void* self, std::string_view bytes) {
    auto& writer = *static_cast<Writer*>(self);
    if (os::write_all(writer.file_, bytes)) return true;
    writer.error_ = errno;
    return false;
  }

  static void add_once(std::span<Location> table, uintptr_t address) {
    size_t index = (address * kGoldenRatio) >> (kWordBits - highest_bit(table.size()));
    while (table[index].address != 0 && table[index].address != address) index = (index + 1) & (table.size() - 1);
    table[index].address = address;
  }

  // A heap sort, which takes little code and no recursion.
  static std::span<Location> sorted(std::span<Location> table) {
    const auto is_unused = [](const Location& location) { return location.address == 0; };
    const std::span<Location> used{table.begin(), std::remove_if(table.begin(), table.end(), is_unused)};
    std::ranges::make_heap(used, {}, &Location::address);
    std::ranges::sort_heap(used, {}, &Location::address);
    return used;
  }

  static std::span<Location> within(std::span<Location> locations, Range code) {
    const auto first = std::ranges::lower_bound(locations, code.start, {}, &Location::call);
    return {first,
            std::find_if(first, locations.end(), [&](const Location& each) { return !code.contains(each.call()); })};
  }

  // Fields may come in any order, so a string joins the table when it is needed. The result is its index.
  uint32_t add_string(std::string_view text) {
    write_bytes(out_, kString, text);
    return strings_++;
  }

  uint32_t add_in_hex(std::span<const uint8_t> bytes) {
    Output text(buffers_.message);
    write_hex(text, bytes);
    return add_string(text.held());
  }

  uint32_t write_type(ProfileField field, std::string_view type, std::string_view unit) {
    const uint32_t name = add_string(type);
    write_message(out_, field, {{kType, name}, {kUnit, add_string(unit)}});
    return name;
  }

  void write_header() {
    add_string("");
    for (size_t value = 0; value < kValueCount; ++value) {
      const uint32_t name = write_type(kSampleType, kValueTypes[value].type, kValueTypes[value].unit);
      if (value == kLiveBytes) write_numbers(out_, {{kDefaultSampleType, name}});
    }
    write_type(kPeriodType, "space", "bytes");
    Output process(buffers_.message);
    process << kProcessComment << os::process_id() << kArmedComment << ledger.armed_at + 0;
    write_numbers(out_, {{kPeriod, settings.profile_rate},
                         {kTime, os::nanoseconds_now()},
                         {kComment, add_string(kVersionComment)},
                         {kComment, add_string(process.held())}});
  }

  void write_sample(const Site& site) {
    Output message(buffers_.message);
    for (const uintptr_t address : site.stack()) write_numbers(message, {{kLocationIds, address}});
    for (const uint64_t value : site.values(ledger.peak.load(kRelaxed))) write_numbers(message, {{kValues, value}});
    write_bytes(out_, kSample, message.held());
  }

  // pprof may find more for a stripped file, in a separate one with its debugging information.
  void write_mapping(const CodeMapping& mapping, std::span<Location> locations) {
    if (locations.empty()) return;
    const Symbols symbols(mapping);
    const uint32_t id = add_string(mapping.path);
    write_message(out_, kMapping,
                  {{kMappingId, id},
                   {kStart, mapping.range.start},
                   {kLimit, mapping.range.end()},
                   {kFileOffset, mapping.file_offset},
                   {kFileName, id},
                   {kBuildId, add_in_hex(symbols.build_id())},
                   {kHasFunctions, symbols.is_stripped() ? 0U : 1U}});
    for (Location& location : locations) location.mapping = id;
    symbols.for_each_function([&](Range code, const char* name) { write_function(name, within(locations, code)); });
  }

  void write_function(const char* name, std::span<Location> locations) {
    if (locations.empty() || locations[0].function != 0) return;
    const uint32_t id = add_string(name);
    write_message(out_, kFunction, {{kFunctionId, id}, {kName, id}, {kSystemName, id}});
    for (Location& location : locations) location.function = id;
  }

  void write_location(const Location& location) {
    Output message(buffers_.message);
    write_numbers(message,
                  {{kLocationId, location.address}, {kInMapping, location.mapping}, {kAddress, location.call()}});
    if (location.function != 0) write_message(message, kLine, {{kInFunction, location.function}});
    write_bytes(out_, kLocation, message.held());
  }

  int file_;
  int error_ = 0;
  Buffers& buffers_;
  Output out_;
  uint32_t strings_ = 0;
};

}  // namespace

bool write_pprof(int file) {
  const Site* newest = ledger.newest.load(kAcquire);
  size_t frames = 0;
  for (const Site* site = newest; site != nullptr; site = site->older) frames += site->depth;
  const size_t table_size = std::bit_ceil(frames + frames / 4 + 2);

  const os::Scratch<Location> table(table_size);
  const os::Scratch<Buffers> buffers;
  if (!table || !buffers) {
    errno = ENOMEM;
    return false;
  }
  Writer writer(file, *buffers);
  const bool written = writer.write(newest, {&*table, table_size});
  errno = writer.error();
  return written;
}

}  // namespace arena::profile

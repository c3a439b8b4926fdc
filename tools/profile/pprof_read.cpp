#include <sys/stat.h>
#include <zlib.h>

#include <charconv>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <unordered_map>

#include "common/text.hpp"
#include "pprof_file.hpp"

namespace arena::outside {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr size_t kLargestFileMiB = 128;
constexpr size_t kMostEntries = 4'000'000;  // of each of its tables

// What follows "FILE is ".
struct Flaw {
  std::string what;
};

const Flaw kDamagedFile{"damaged or cut short"};
const Flaw kForeignFile{"not a heap profile of arena's"};

Flaw too_large(size_t limit, const char* unit) {
  return {"too large: the limit is " + std::to_string(limit) + " " + unit};
}

// zlib hands on a file that is not gzipped as it is.
std::string unpacked_contents(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && static_cast<size_t>(status.st_size) > kLargestFileMiB * kMiB) {
    throw too_large(kLargestFileMiB, "MiB");
  }
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  std::string bytes;
  int error = file == nullptr ? Z_ERRNO : Z_OK;
  for (std::array<char, 64 * kKiB> part; error == Z_OK;) {
    const int count = gzread(file.get(), part.data(), part.size());
    gzerror(file.get(), &error);
    if (count <= 0) break;
    bytes.append(part.data(), static_cast<size_t>(count));
    if (bytes.size() > kLargestFileMiB * kMiB) throw too_large(kLargestFileMiB, "MiB");
  }
  if (error == Z_ERRNO) throw Problem{"cannot read " + for_terminal(path) + ": " + std::strerror(errno)};
  if (error != Z_OK) throw Flaw{kDamagedFile};
  if (bytes.empty()) throw Flaw{"empty"};
  return bytes;
}

// protozero only asserts a field's type.
std::string_view bytes_in(pbf_reader& field) {
  if (field.wire_type() != pbf_wire_type::length_delimited) throw Flaw{kDamagedFile};
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

uint64_t number_in(pbf_reader& field) {
  if (field.wire_type() != pbf_wire_type::varint) throw Flaw{kDamagedFile};
  return field.get_uint64();
}

// A repeated field may be packed or not.
template <typename Visit>
void for_each_number(pbf_reader& field, Visit visit) {
  if (field.wire_type() != pbf_wire_type::length_delimited) return visit(number_in(field));
  for (const uint64_t number : field.get_packed_uint64()) visit(number);
}

// A message's plain numbers, by their fields.
std::array<uint64_t, 8> numbers_of(std::string_view message) {
  std::array<uint64_t, 8> numbers{};
  for (pbf_reader field(message.data(), message.size()); field.next();) {
    if (field.tag() < numbers.size() && field.wire_type() == pbf_wire_type::varint) {
      numbers[field.tag()] = field.get_uint64();
    } else {
      field.skip();
    }
  }
  return numbers;
}

// The fields come in any order, and refer to each other. So each kind is read in a pass of its own.
class Parser {
 public:
  explicit Parser(std::string_view bytes) : bytes_(bytes) {}

  Profile parse() {
    for_each(profile::kString, [&](pbf_reader& field) { strings_.push_back(text_of(bytes_in(field))); });
    read_header();
    for_each(profile::kMapping, [&](pbf_reader& field) { read_mapping(numbers_of(bytes_in(field))); });
    for_each(profile::kFunction, [&](pbf_reader& field) { read_function(numbers_of(bytes_in(field))); });
    for_each(profile::kLocation, [&](pbf_reader& field) { read_location(bytes_in(field)); });
    for_each(profile::kSample, [&](pbf_reader& field) { read_sample(bytes_in(field)); });
    if (!result_.modules.empty()) result_.process_name = last_part_of(*result_.modules[0].path);
    return std::move(result_);
  }

 private:
  template <typename Visit>
  void for_each(profile::ProfileField kind, Visit visit) const {
    size_t count = 0;
    for (pbf_reader field(bytes_.data(), bytes_.size()); field.next(kind); visit(field)) {
      if (++count > kMostEntries) throw too_large(kMostEntries, "entries in a table");
    }
  }

  template <typename Table>
  static const auto& entry_of(const Table& table, uint64_t id) {
    const auto found = table.find(id);
    return found != table.end() ? found->second : throw Flaw{kDamagedFile};
  }

  [[nodiscard]] Text string_at(uint64_t index) const {
    return index < strings_.size() ? strings_[index] : throw Flaw{kDamagedFile};
  }

  void count_frames(size_t frames) {
    if ((frames_ += frames) > Profile::kMostFramesInAll) throw too_large(Profile::kMostFramesInAll, "frames");
  }

  void read_header() {
    bool has_version = false;
    const auto read_comment = [&](uint64_t index) {
      const std::string& comment = *string_at(index);
      if (comment == profile::kVersionComment) has_version = true;
      if (!comment.starts_with(profile::kProcessComment) || !result_.identity.empty()) return;
      result_.identity = comment;
      std::from_chars(&comment[profile::kProcessComment.size()], &comment[comment.size()],
                      result_.process_id.emplace());
    };
    for_each(profile::kComment, [&](pbf_reader& field) { for_each_number(field, read_comment); });
    if (!has_version) throw Flaw{kDamagedFile};
    for_each(profile::kTime, [&](pbf_reader& field) { result_.time = number_in(field); });
    for_each(profile::kPeriod, [&](pbf_reader& field) { result_.rate = std::min(number_in(field), kKiB * kGiB); });

    size_t value = 0;
    for_each(profile::kSampleType, [&](pbf_reader& field) {
      const Text type = string_at(numbers_of(bytes_in(field))[profile::kType]);
      if (value < profile::kValueCount && *type != profile::kValueTypes[value++].type) throw Flaw{kDamagedFile};
    });
    if (value != profile::kValueCount) throw Flaw{kDamagedFile};
  }

  void read_mapping(const std::array<uint64_t, 8>& fields) {
    modules_[fields[profile::kMappingId]] = result_.modules.size();
    result_.modules.push_back({Range::between(fields[profile::kStart], fields[profile::kLimit]),
                               fields[profile::kFileOffset], string_at(fields[profile::kFileName]),
                               string_at(fields[profile::kBuildId])});
  }

  void read_function(const std::array<uint64_t, 8>& fields) {
    const uint64_t name = fields[fields[profile::kSystemName] != 0 ? profile::kSystemName : profile::kName];
    functions_[fields[profile::kFunctionId]] = {string_at(name), string_at(fields[profile::kSourceFile])};
  }

  void read_location(std::string_view message) {
    const auto fields = numbers_of(message);
    Location location{fields[profile::kAddress]};
    if (fields[profile::kInMapping] != 0) location.module = entry_of(modules_, fields[profile::kInMapping]);
    for (pbf_reader field(message.data(), message.size()); field.next(profile::kLine); count_frames(1)) {
      const auto line = numbers_of(bytes_in(field));
      location.frames.push_back(entry_of(functions_, line[profile::kInFunction]));
      location.frames.back().line = line[profile::kLineNumber];
    }
    locations_[fields[profile::kLocationId]] = static_cast<uint32_t>(result_.locations.size());
    result_.locations.push_back(std::move(location));
  }

  void read_sample(std::string_view message) {
    if (result_.stacks.size() == Profile::kMostStacks) throw too_large(Profile::kMostStacks, "stacks");
    Stack& stack = result_.stacks.emplace_back();
    for (pbf_reader field(message.data(), message.size()); field.next(profile::kLocationIds);) {
      for_each_number(field, [&](uint64_t id) {
        stack.locations.push_back(entry_of(locations_, id));
        count_frames(std::max<size_t>(result_.locations[stack.locations.back()].frames.size(), 1));
      });
    }
    size_t count = 0;
    for (pbf_reader field(message.data(), message.size()); field.next(profile::kValues);) {
      for_each_number(field, [&](uint64_t value) {
        if (count == profile::kValueCount) return;
        if (value >= Profile::kMostBytes - sums_[count]) throw Flaw{kDamagedFile};
        sums_[count] += value;
        stack.values[count++] = value;
      });
    }
    if (count != profile::kValueCount || stack.locations.empty()) throw Flaw{kDamagedFile};
  }

  std::string_view bytes_;
  Profile result_;
  std::vector<Text> strings_;
  std::unordered_map<uint64_t, size_t> modules_;
  std::unordered_map<uint64_t, Frame> functions_;
  std::unordered_map<uint64_t, uint32_t> locations_;
  std::array<uint64_t, profile::kValueCount> sums_{};
  size_t frames_ = 0;
};

// A comment is stored after its length, so this finds it in a file that is too damaged to parse, and in no text.
void check_version(const std::string& bytes) {
  const std::string_view stem = profile::kVersionComment.substr(0, profile::kVersionComment.rfind(' ') + 1);
  const size_t place = bytes.find(stem);
  if (place == std::string::npos || place == 0 || bytes[place - 1] < static_cast<char>(stem.size()) ||
      bytes[place - 1] >= ' ') {
    throw Flaw{kForeignFile};
  }
  const std::string comment = bytes.substr(place, static_cast<size_t>(bytes[place - 1]));
  if (comment.size() > stem.size() && comment != profile::kVersionComment) {
    throw Flaw{"a profile of version " + for_terminal(comment.substr(stem.size())) +
               ", which needs a newer arena-profile"};
  }
}

}  // namespace

Profile read_pprof(const std::string& path) {
  try {
    const std::string bytes = unpacked_contents(path);
    check_version(bytes);
    return Parser(bytes).parse();
  } catch (const Flaw& flaw) {
    throw Problem{for_terminal(path) + " is " + flaw.what};
  } catch (const protozero::exception&) {
    throw Problem{for_terminal(path) + " is " + kDamagedFile.what};
  }
}

}  // namespace arena::outside

#include <map>
#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "common/text.hpp"
#include "names.hpp"
#include "output_file.hpp"
#include "pprof_file.hpp"

namespace arena::outside {
namespace {

using protozero::pbf_writer;

// The ids of modules and locations are their indices plus one.
class Encoder {
 public:
  explicit Encoder(const Profile& source) : source_(source) {}

  std::string encode() {
    index_of("");
    add_header();
    add_modules();
    for (size_t index = 0; index < source_.locations.size(); ++index) add_location(index);
    for (const Stack& stack : source_.stacks) {
      std::vector<uint64_t> ids(stack.locations.begin(), stack.locations.end());
      for (uint64_t& id : ids) ++id;
      pbf_writer sample(out_, profile::kSample);
      sample.add_packed_uint64(profile::kLocationIds, ids.begin(), ids.end());
      sample.add_packed_uint64(profile::kValues, stack.values.begin(), stack.values.end());
    }
    return std::move(bytes_);
  }

 private:
  // A new string or function is written at once, so no message may be open.
  uint64_t index_of(std::string_view text) {
    const auto [entry, is_new] = strings_.try_emplace(for_terminal(text), strings_.size());
    if (is_new) out_.add_string(profile::kString, entry->first);
    return entry->second;
  }

  uint64_t id_of(const Frame& frame) {
    const auto [entry, is_new] = functions_.try_emplace({frame.symbol, frame.file}, functions_.size() + 1);
    if (is_new) {
      add(profile::kFunction, {{profile::kFunctionId, entry->second},
                               {profile::kName, index_of(*name_of(frame.symbol).text)},
                               {profile::kSystemName, index_of(*frame.symbol)},
                               {profile::kSourceFile, index_of(*frame.file)}});
    }
    return entry->second;
  }

  using Fields = std::initializer_list<std::pair<uint8_t, uint64_t>>;

  static void add_to(pbf_writer& parent, uint8_t kind, Fields fields) {
    pbf_writer message(parent, kind);
    for (const auto& [field, number] : fields) message.add_uint64(field, number);
  }

  void add(profile::ProfileField kind, Fields fields) { add_to(out_, kind, fields); }

  void add_header() {
    for (const auto& [type, unit] : profile::kValueTypes) {
      add(profile::kSampleType, {{profile::kType, index_of(type)}, {profile::kUnit, index_of(unit)}});
    }
    add(profile::kPeriodType, {{profile::kType, index_of("space")}, {profile::kUnit, index_of("bytes")}});
    out_.add_uint64(profile::kDefaultSampleType, index_of(profile::kValueTypes[profile::kLiveBytes].type));
    out_.add_uint64(profile::kPeriod, source_.rate);
    out_.add_uint64(profile::kTime, source_.time);
    out_.add_uint64(profile::kComment, index_of(profile::kVersionComment));
    if (source_.identity.starts_with(profile::kProcessComment))
      out_.add_uint64(profile::kComment, index_of(source_.identity));
  }

  // By address, since pprof takes the first for the program. It looks for names itself where we have none.
  void add_modules() {
    std::vector<uint64_t> has_functions(source_.modules.size(), 1);
    for (const Location& location : source_.locations) {
      if (location.module && location.frames.empty()) has_functions[*location.module] = 0;
    }
    std::vector<size_t> order(source_.modules.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t index) { return source_.modules[index].range.start; });
    for (const size_t index : order) {
      const Module& module = source_.modules[index];
      add(profile::kMapping, {{profile::kMappingId, index + 1},
                              {profile::kStart, module.range.start},
                              {profile::kLimit, module.range.end()},
                              {profile::kFileOffset, module.file_offset},
                              {profile::kFileName, index_of(*module.path)},
                              {profile::kBuildId, index_of(*module.build_id)},
                              {profile::kHasFunctions, has_functions[index]}});
    }
  }

  void add_location(size_t index) {
    const Location& location = source_.locations[index];
    for (const Frame& frame : location.frames) id_of(frame);
    pbf_writer message(out_, profile::kLocation);
    message.add_uint64(profile::kLocationId, index + 1);
    message.add_uint64(profile::kInMapping, location.module ? *location.module + 1 : 0);
    message.add_uint64(profile::kAddress, location.address);
    for (const Frame& frame : location.frames) {
      add_to(message, profile::kLine, {{profile::kInFunction, id_of(frame)}, {profile::kLineNumber, frame.line}});
    }
  }

  const Profile& source_;
  std::string bytes_;
  pbf_writer out_{bytes_};
  std::map<std::string, uint64_t> strings_;
  std::map<std::pair<Text, Text>, uint64_t> functions_;
};

}  // namespace

void write_pprof(const Profile& source, const std::string& path) {
  write_file(path, Encoder(source).encode(), Packing::kGzip);
}

}  // namespace arena::outside

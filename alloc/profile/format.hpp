// What a profile's file holds, for the library that writes it and for arena-profile. The numbers of the fields are
// those of pprof's profile.proto.
#pragma once

#include "base/output.hpp"

namespace arena::profile {

// The version changes when a value gets another meaning or place, but not when one is added at the end.
inline constexpr std::string_view kVersionComment = "arena heap profile, version 1";

// One comment has these two, each followed by a number, and tells one process from another. Older files lack it.
inline constexpr std::string_view kProcessComment = "process ";
inline constexpr std::string_view kArmedComment = ", armed at ";

// A sample's values. The first four are those of Go's heap profiles, which pprof's options are named after.
enum Value : uint8_t { kTotalBlocks, kTotalBytes, kLiveBlocks, kLiveBytes, kPeakBytes, kValueCount };

struct ValueType {
  std::string_view type;
  std::string_view unit;
};
inline constexpr std::array<ValueType, kValueCount> kValueTypes{{{"alloc_objects", "count"},
                                                                 {"alloc_space", "bytes"},
                                                                 {"inuse_objects", "count"},
                                                                 {"inuse_space", "bytes"},
                                                                 {"peak_space", "bytes"}}};

enum ProfileField : uint8_t {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kString,
  kTime = 9,
  kPeriodType = 11,
  kPeriod,
  kComment,
  kDefaultSampleType,
};
enum ValueTypeField : uint8_t { kType = 1, kUnit };
enum SampleField : uint8_t { kLocationIds = 1, kValues };
enum MappingField : uint8_t { kMappingId = 1, kStart, kLimit, kFileOffset, kFileName, kBuildId, kHasFunctions };
enum LocationField : uint8_t { kLocationId = 1, kInMapping, kAddress, kLine };
enum LineField : uint8_t { kInFunction = 1, kLineNumber };
enum FunctionField : uint8_t { kFunctionId = 1, kName, kSystemName, kSourceFile };

// For a build id.
inline void write_hex(Output& out, std::span<const uint8_t> bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const uint8_t byte : bytes)
    out << std::string_view(&kDigits[byte / 16], 1) << std::string_view(&kDigits[byte % 16], 1);
}

}  // namespace arena::profile

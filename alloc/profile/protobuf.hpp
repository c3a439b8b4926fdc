// As much of the Protocol Buffers encoding as a profile needs.
#pragma once

#include <initializer_list>

#include "base/output.hpp"

namespace arena::protobuf {

struct Field {
  uint8_t number;
  uint64_t value;
};

// Seven bits to a byte, the lowest first. The top bit says that more follow.
inline void write_varint(Output& out, uint64_t value) {
  std::array<char, 10> bytes{};
  size_t length = 0;
  for (; value >= 0x80; value >>= 7) bytes[length++] = static_cast<char>(value | 0x80);
  bytes[length++] = static_cast<char>(value);
  out << std::string_view(bytes.data(), length);
}

// A field starts with its number and, in the low three bits, its type: 0 for a varint, 2 for a length and bytes.
inline void write_numbers(Output& out, std::initializer_list<Field> fields) {
  for (const Field& field : fields) {
    write_varint(out, uint64_t{field.number} << 3);
    write_varint(out, field.value);
  }
}

inline void write_bytes(Output& out, uint8_t number, std::string_view bytes) {
  write_varint(out, (uint64_t{number} << 3) | 2);
  write_varint(out, bytes.size());
  out << bytes;
}

// A message of up to 8 numbers.
inline void write_message(Output& out, uint8_t number, std::initializer_list<Field> fields) {
  std::array<char, 8 * 11> buffer{};
  Output message(buffer);
  write_numbers(message, fields);
  write_bytes(out, number, message.held());
}

}  // namespace arena::protobuf

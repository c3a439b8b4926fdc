// What is known of the program's code: where its files are mapped, and their functions' names. The loader's own tables
// are not safe to read in a signal handler, so this reads /proc and the files.
#pragma once

#include <elf.h>

#include <optional>
#include <span>
#include <string_view>

#include "base/range.hpp"
#include "os/lines.hpp"

namespace arena::profile {

struct CodeMapping {
  Range range;
  uint64_t file_offset;
  std::string_view path;  // followed by a zero byte
};

// The executable mappings of files, by address.
class CodeMappings {
 public:
  explicit CodeMappings(os::Lines::Room& room);

  // Its path lasts until the next call.
  std::optional<CodeMapping> next();

 private:
  os::Lines lines_;
};

// The symbol table of a mapping's file, or that of its exported symbols if it is stripped. Empty if it cannot be read.
class Symbols {
 public:
  explicit Symbols(const CodeMapping& mapping);
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  [[nodiscard]] bool is_stripped() const { return is_stripped_; }
  [[nodiscard]] std::span<const uint8_t> build_id() const { return build_id_; }

  // Calls `visit(its code in this process, its name)`.
  template <typename Visit>
  void for_each_function(Visit visit) const {
    for (const Elf64_Sym& symbol : symbols_) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_name < names_.size()) {
        visit(Range{bias_ + symbol.st_value, symbol.st_size}, &names_[symbol.st_name]);
      }
    }
  }

 private:
  template <typename T>
  [[nodiscard]] std::span<const T> part(uint64_t offset, uint64_t count) const;

  Range file_;
  uintptr_t bias_ = 0;
  std::span<const Elf64_Sym> symbols_;
  std::span<const char> names_;
  std::span<const uint8_t> build_id_;
  bool is_stripped_ = true;
};

}  // namespace arena::profile

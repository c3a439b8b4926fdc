#include "profile/code.hpp"

#include <algorithm>

#include "os/build_id.hpp"
#include "os/files.hpp"
#include "os/memory.hpp"

namespace arena::profile {
namespace {

using os::take_field;

uint64_t from_hex(std::string_view digits) {
  uint64_t value = 0;
  for (const char digit : digits)
    value = value * 16 + static_cast<uint64_t>(digit <= '9' ? digit - '0' : digit - 'a' + 10);
  return value;
}

}  // namespace

// Not /proc/self, which shows no mappings once the main thread has ended.
CodeMappings::CodeMappings(os::Lines::Room& room) : lines_("/proc/thread-self/maps", room) {}

// A line is "start-end permissions offset device inode path".
std::optional<CodeMapping> CodeMappings::next() {
  while (std::optional<std::string_view> line = lines_.next()) {
    const uintptr_t start = from_hex(take_field(*line, '-'));
    const uintptr_t end = from_hex(take_field(*line));
    const std::string_view permissions = take_field(*line);
    const uint64_t offset = from_hex(take_field(*line));
    take_field(*line);
    take_field(*line);
    if (permissions.size() > 2 && permissions[2] == 'x' && line->starts_with('/')) {
      return CodeMapping{Range::between(start, end), offset, *line};
    }
  }
  return std::nullopt;
}

// Empty unless all of it lies in the file.
template <typename T>
std::span<const T> Symbols::part(uint64_t offset, uint64_t count) const {
  if (offset > file_.bytes || count > (file_.bytes - offset) / sizeof(T) || offset % alignof(T) != 0) return {};
  return {pointer_to<const T>(file_.start + offset), count};
}

Symbols::Symbols(const CodeMapping& mapping) : file_(os::map_file(mapping.path.data())) {
  const std::span<const Elf64_Ehdr> headers = part<Elf64_Ehdr>(0, 1);
  if (headers.empty() || !std::equal(ELFMAG, &ELFMAG[SELFMAG], headers[0].e_ident)) return;
  const Elf64_Ehdr& header = headers[0];

  const auto segments = part<Elf64_Phdr>(header.e_phoff, header.e_phnum);
  const auto segment = std::ranges::find_if(segments, [&](const Elf64_Phdr& each) {
    return each.p_type == PT_LOAD && (each.p_flags & PF_X) != 0 &&
           !Range{each.p_offset, each.p_filesz}.overlap({mapping.file_offset, mapping.range.bytes}).empty();
  });
  if (segment == segments.end()) return;
  bias_ = mapping.range.start - mapping.file_offset + segment->p_offset - segment->p_vaddr;
  for (const Elf64_Phdr& each : segments) {
    if (build_id_.empty()) build_id_ = os::build_id_in(each, file_);
  }

  const auto sections = part<Elf64_Shdr>(header.e_shoff, header.e_shnum);
  for (const Elf64_Shdr& section : sections) {
    const bool is_better = section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && is_stripped_);
    if (!is_better || section.sh_link >= sections.size()) continue;
    const auto names = part<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    if (names.empty() || names.back() != '\0') continue;
    names_ = names;
    symbols_ = part<Elf64_Sym>(section.sh_offset, section.sh_size / sizeof(Elf64_Sym));
    is_stripped_ = section.sh_type != SHT_SYMTAB;
  }
}

Symbols::~Symbols() { os::unmap(file_); }

}  // namespace arena::profile

// The note by which the linker tells one build of a program or library from another.
#pragma once

#include <elf.h>

#include <algorithm>
#include <span>

#include "base/range.hpp"

namespace arena::os {

// `file` is the file's bytes, or the first of them. Empty unless the segment has that note there. A note is a header, a
// name and a description, and the last two are padded to the segment's alignment.
inline std::span<const uint8_t> build_id_in(const Elf64_Phdr& segment, Range file) {
  const size_t alignment = segment.p_align == 8 ? 8 : 4;
  if (segment.p_type != PT_NOTE || segment.p_offset > file.bytes || segment.p_offset % alignment != 0) return {};
  const uintptr_t end = file.start + segment.p_offset + std::min(segment.p_filesz, file.bytes - segment.p_offset);
  for (uintptr_t next = file.start + segment.p_offset; next + sizeof(Elf64_Nhdr) <= end;) {
    const auto& note = *pointer_to<const Elf64_Nhdr>(next);
    const std::span name(pointer_to<const char>(next + sizeof note), note.n_namesz);
    const uintptr_t description = align_up(next + sizeof note + note.n_namesz, alignment);
    if (description + note.n_descsz > end) break;
    if (note.n_type == NT_GNU_BUILD_ID && std::ranges::equal(name, ELF_NOTE_GNU)) {
      return {pointer_to<const uint8_t>(description), note.n_descsz};
    }
    next = align_up(description + note.n_descsz, alignment);
  }
  return {};
}

}  // namespace arena::os

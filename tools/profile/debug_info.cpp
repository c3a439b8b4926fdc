#include "debug_info.hpp"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>

namespace arena::outside {
namespace {

// Entries that nest deeper are left out, whatever a file holds.
constexpr size_t kDeepestEntry = 128;

void add_ranges(RangeTable<Dwarf_Die>& table, Dwarf_Die& entry) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
    table.add(Range::between(start, end), entry);
}

template <typename Predicate>
std::optional<Dwarf_Die> find_child(Dwarf_Die& parent, Predicate is_wanted) {
  Dwarf_Die child{};
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (is_wanted(child)) return child;
  }
  return std::nullopt;
}

void add_functions(RangeTable<Dwarf_Die>& table, Dwarf_Die& parent, size_t depth) {
  find_child(parent, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) add_ranges(table, child);
    if (tag != DW_TAG_inlined_subroutine && depth < kDeepestEntry) add_functions(table, child, depth + 1);
    return false;
  });
}

// A relative path starts from the folder in which the unit was compiled.
Text path_in(Dwarf_Die& unit, const char* path) {
  if (path == nullptr) return text_of("");
  Dwarf_Attribute attribute{};
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  const bool is_whole = folder == nullptr || std::string_view(path).starts_with(std::string(folder) + "/");
  return text_of((std::filesystem::path(is_whole ? "" : folder) / path).lexically_normal().string());
}

Text symbol_of(Dwarf_Die& function) {
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    Dwarf_Attribute attribute{};
    if (const char* name = dwarf_formstring(dwarf_attr_integrate(&function, kind, &attribute))) return text_of(name);
  }
  return text_of("");
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned kind) {
  Dwarf_Attribute attribute{};
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, kind, &attribute), &number);
  return number;
}

Text file_of_call(Dwarf_Die& unit, Dwarf_Die& call) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return text_of("");
  return path_in(unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr));
}

}  // namespace

DebugInfo::DebugInfo(Dwarf* dwarf) {
  Dwarf_Die unit{};
  for (Dwarf_CU* next = nullptr;
       dwarf != nullptr && dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
    add_ranges(units_, unit);
  }
}

// An inlined call's entry has the line in its caller. The innermost line is that of the address.
std::vector<Frame> DebugInfo::frames_at(Dwarf_Addr address) {
  Dwarf_Die* unit = units_.find(address);
  if (unit == nullptr) return {};
  const auto [functions, is_new] = functions_.try_emplace(dwarf_dieoffset(unit));
  if (is_new) add_functions(functions->second, *unit, 0);

  std::vector<Frame> frames{{text_of(""), text_of("")}};
  std::optional<Dwarf_Die> scope;
  if (Dwarf_Die* function = functions->second.find(address)) scope = *function, frames[0].symbol = symbol_of(*function);
  for (size_t depth = 0; scope && depth < kDeepestEntry; ++depth) {
    scope = find_child(*scope, [&](Dwarf_Die& child) { return dwarf_haspc(&child, address) == 1; });
    if (!scope || dwarf_tag(&*scope) != DW_TAG_inlined_subroutine) continue;
    frames.back().file = file_of_call(*unit, *scope);
    frames.back().line = number_of(*scope, DW_AT_call_line);
    frames.push_back({symbol_of(*scope), text_of("")});
  }
  Dwarf_Line* row = dwarf_getsrc_die(unit, address);
  if (int line = 0; dwarf_lineno(row, &line) == 0) {
    frames.back().file = path_in(*unit, dwarf_linesrc(row, nullptr, nullptr));
    frames.back().line = static_cast<unsigned>(line);
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace arena::outside

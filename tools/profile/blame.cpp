#include "blame.hpp"

#include <algorithm>
#include <cinttypes>
#include <map>

#include "common/text.hpp"
#include "names.hpp"

namespace arena::outside {
namespace {

std::string module_name(const Profile& of, const Location& location) {
  return location.module ? std::string(last_part_of(*of.modules[*location.module].path)) : "";
}

bool is_of_runtime(const std::string& module) {
  static const Pattern runtime(
      R"(^(libc|libstdc\+\+|libc\+\+|libc\+\+abi|libarena[-a-z]*|ld-linux[^.]*|ld-musl[^.]*)(\.so|-[0-9.]+\.so))");
  return runtime.is_in(module);
}

bool is_plumbing(const Name& name, const std::string& file) {
  // Without debug information, the program's own code may have been inlined into these.
  static const Pattern calls_the_program(
      "^std::(_Function_handler<|thread::_State_impl<|__1::__function::|__1::__thread_proxy<)|__rust_begin_short_"
      "backtrace|^core::ops::function::");
  static const Pattern of_rust(
      R"(^<*(&(mut )?)?(std|core|alloc|hashbrown|arena_alloc|__rustc)::|^<[^:]*( as (std|core|alloc)::|>::))");
  static const Pattern of_cxx(
      "^(operator new|std::|__gnu_cxx::|arena::(api|extras)::|arena_rust_|__r(ust|dl|g)_(re)?alloc)");

  // Such as xmalloc, g_malloc0, PyMem_RawMalloc and ztrycalloc_usable.
  static const Pattern wrapper(
      "^_*([[:alnum:]]+_)?(try_)?[[:alnum:]]{0,10}([Mm]alloc|[Cc]alloc|[Zz]alloc|[Rr]ealloc|[Ss]trn?dup|memalign)([0-9]"
      "*(_n)?|"
      "array|_usable.*|_no_tcache)$");
  const std::string& text = *name.text;
  if (calls_the_program.is_in(text)) return false;
  if (name.is_rust) return of_rust.is_in(text);
  return of_cxx.is_in(text) || wrapper.is_in(text) || file.find("/include/c++/") != std::string::npos;
}

// As addr2line takes it for a library, and for a program that is position-independent.
std::string name_of_address(const Profile& of, const Location& location) {
  uint64_t offset = location.address;
  if (location.module) offset += of.modules[*location.module].file_offset - of.modules[*location.module].range.start;
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "%s0x%" PRIx64, location.module ? "+" : "", offset);
  return for_terminal(module_name(of, location)) + text.data();
}

}  // namespace

Pattern::Pattern(const std::string& expression) {
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), expression.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> reason{};
    regerror(error, compiled.get(), reason.data(), reason.size());
    throw Problem{"'" + for_terminal(expression) + "' is not a regular expression: " + reason.data()};
  }
  compiled_ = {compiled.release(), [](regex_t* owned) { regfree(owned), delete owned; }};
}

Blame::Blame(const Profile& of, std::span<const Pattern> skipped) {
  const auto is_skipped = [&](Text name) {
    return std::ranges::any_of(skipped, [&](const Pattern& pattern) { return pattern.is_in(*name); });
  };
  std::map<std::pair<Text, Text>, bool> verdicts;
  for (const Location& location : of.locations) {
    std::vector<Call>& calls = calls_at_.emplace_back();
    const std::string module = module_name(of, location);
    const bool is_runtime = is_of_runtime(module);
    for (const Frame& frame : location.frames) {
      const Name& name = name_of(frame.symbol);
      const auto [verdict, is_new] = verdicts.try_emplace({frame.symbol, frame.file});
      if (is_new) verdict->second = is_plumbing(name, *frame.file) || is_skipped(name.text);
      const std::string place = frame.line == 0 ? module : *frame.file + ":" + std::to_string(frame.line);
      calls.push_back({name.text, text_of(for_terminal(place)), is_runtime || verdict->second});
    }
    if (!calls.empty()) continue;
    const Text name = text_of(name_of_address(of, location));
    calls.push_back({name, text_of(""), is_runtime || is_skipped(name)});
  }
}

std::vector<Call> Blame::calls_of(const Stack& stack) const {
  std::vector<Call> calls;
  for (const uint32_t location : stack.locations)
    calls.insert(calls.end(), calls_at_[location].begin(), calls_at_[location].end());
  const auto first = std::ranges::find(calls, false, &Call::is_plumbing);
  if (first != calls.end()) calls.erase(calls.begin(), first);
  return calls;
}

void note_interpreter(Profile& of) {
  static const Pattern interpreter(
      R"(^(lib)?(python|pypy|ruby|perl|php|php-fpm|php-cgi|node|nodejs|deno|bun|lua|luajit|jvm|tcl|tclsh|beam|R|guile|bash|gawk|mawk))"
      R"([-.0-9]*(\.so[.0-9]*|\.smp)?( \(deleted\))?$)");
  std::vector<bool> is_interpreter;
  for (const Module& module : of.modules)
    is_interpreter.push_back(interpreter.is_in(std::string(last_part_of(*module.path))));
  std::string name;
  uint64_t bytes = 0;
  for (const Stack& stack : of.stacks) {
    const auto inside = std::ranges::find_if(stack.locations, [&](uint32_t location) {
      return of.locations[location].module && is_interpreter[*of.locations[location].module];
    });
    if (inside == stack.locations.end()) continue;
    name = module_name(of, of.locations[*inside]);
    bytes += stack.values[profile::kTotalBytes];
  }
  if (2 * bytes <= of.total(profile::kTotalBytes)) return;
  of.notes.push_back(for_terminal(name) +
                     " is an interpreter: these frames are its own, and not those of the code that it runs.");
}

}  // namespace arena::outside

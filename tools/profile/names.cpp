#include "names.hpp"

#include <csetjmp>
#include <cstring>
#include <unordered_map>

#include "common/text.hpp"

#define HAVE_DECL_BASENAME 1  // or libiberty declares it in a way that C++ refuses
#include <demangle.h>

namespace arena::outside {
namespace {

// A short symbol can stand for a name of any length, so the demangler is left when this is full. It allocates nothing
// for C++.
constexpr size_t kLongestName = 1000;

struct Spelling {
  std::array<char, kLongestName> text;
  size_t length;
  std::jmp_buf when_full;
};

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

bool demangle(Demangler demangler, const std::string& symbol, Spelling& spelling) {
  spelling.length = 0;
  if (setjmp(spelling.when_full) != 0) return true;
  const auto append = [](const char* part, size_t length, void* to) {
    auto& its = *static_cast<Spelling*>(to);
    const size_t taken = std::min(length, its.text.size() - its.length);
    std::memcpy(its.text.data() + its.length, part, taken);
    its.length += taken;
    if (its.length == its.text.size()) std::longjmp(its.when_full, 1);
  };
  return demangler(symbol.c_str(), DMGL_NO_OPTS, append, &spelling) != 0;
}

// Compilers name the parts and copies of a function as f.cold or f.isra.0, and the linker its versions as f@V.
std::string without_suffix(const std::string& symbol) {
  size_t end = symbol.find('@', 1);
  for (const char* suffix : {".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias"}) {
    end = std::min(end, symbol.find(suffix, 1));
  }
  return symbol.substr(0, end);
}

// Rust's older symbols are valid in C++ too, so Rust's demangler is asked first.
Name spell(const std::string& symbol) {
  Spelling spelling;
  const bool is_rust = demangle(rust_demangle_callback, symbol, spelling);
  const bool is_mangled = is_rust || demangle(cplus_demangle_v3_callback, symbol, spelling);
  const std::string name =
      is_mangled ? std::string(spelling.text.data(), spelling.length) : symbol.substr(0, kLongestName);
  return {text_of(for_terminal(name) + (name.size() == kLongestName ? "..." : "")), is_rust};
}

}  // namespace

const Name& name_of(Text symbol) {
  static std::unordered_map<Text, Name> names;
  const auto [entry, is_new] = names.try_emplace(symbol);
  if (is_new) entry->second = spell(without_suffix(*symbol));
  return entry->second;
}

}  // namespace arena::outside

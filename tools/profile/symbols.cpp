#include "symbols.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "debug_info.hpp"
#include "names.hpp"

namespace arena::outside {
namespace {

// One program or library. libdw finds its separate debug file, by the build id or the debug link.
class Binary {
 public:
  Binary(const File& file, const Module& module)
      : debug_path_(":.debug:/usr/lib/debug" + (module.root.empty() ? "" : ":" + module.root + "/usr/lib/debug")) {
    const std::string path = module.root + *module.path;
    File own(dup(file.descriptor()));
    if (session_ == nullptr || !own) return;
    module_ = dwfl_report_elf(session_.get(), "", path.c_str(), own.descriptor(), 0, true);
    if (module_ != nullptr) own.release();
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (module_ != nullptr) elf_ = dwfl_module_getelf(module_, &bias_);
  }

  [[nodiscard]] bool is_readable() const { return elf_ != nullptr; }

  [[nodiscard]] Text build_id() const {
    const unsigned char* bytes = nullptr;
    GElf_Addr place = 0;
    const int length = dwfl_module_build_id(module_, &bytes, &place);
    std::array<char, 256> text{};
    Output out(text);
    profile::write_hex(out, {bytes, static_cast<size_t>(std::max(length, 0))});
    return text_of(out.held());
  }

  // The outermost function has the symbol table's name, which is there more often and is qualified.
  std::vector<Frame> frames_at(uint64_t file_offset) {
    const std::optional<Dwarf_Addr> address = address_at(file_offset);
    if (!address) return {};
    if (!debug_info_) read_tables();
    std::vector<Frame> frames = debug_info_->frames_at(*address - debug_bias_);
    if (const char* const* symbol = functions_.find(*address)) {
      if (frames.empty()) frames.push_back({nullptr, text_of("")});
      frames.back().symbol = text_of(*symbol);
    }
    std::erase_if(frames, [](const Frame& frame) { return frame.symbol->empty(); });
    return frames;
  }

 private:
  [[nodiscard]] std::optional<Dwarf_Addr> address_at(uint64_t file_offset) const {
    GElf_Phdr segment{};
    for (int index = 0; gelf_getphdr(elf_, index, &segment) != nullptr; ++index) {
      if (segment.p_type == PT_LOAD && Range{segment.p_offset, segment.p_filesz}.contains(file_offset)) {
        return file_offset - segment.p_offset + segment.p_vaddr + bias_;
      }
    }
    return std::nullopt;
  }

  // libdw's own look-up goes through all symbols for each address. Global symbols come last, and so win over aliases.
  void read_tables() {
    for (int index = 0, count = dwfl_module_getsymtab(module_); index < count; ++index) {
      GElf_Sym symbol{};
      GElf_Addr address = 0;
      const char* name = dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) functions_.add({address, symbol.st_size}, name);
    }
    debug_info_.emplace(dwfl_module_getdwarf(module_, &debug_bias_));
  }

  std::string debug_path_;
  char* debug_path_start_ = debug_path_.data();
  Dwfl_Callbacks callbacks_{nullptr, dwfl_standard_find_debuginfo, dwfl_offline_section_address, &debug_path_start_};
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{dwfl_begin(&callbacks_), dwfl_end};
  Dwfl_Module* module_ = nullptr;
  Elf* elf_ = nullptr;
  Dwarf_Addr bias_ = 0;
  Dwarf_Addr debug_bias_ = 0;
  RangeTable<const char*> functions_;
  std::optional<DebugInfo> debug_info_;
};

bool is_unchanged_since(const File& file, uint64_t nanoseconds) {
  struct stat status {};
  return fstat(file.descriptor(), &status) == 0 &&
         static_cast<uint64_t>(status.st_ctim.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(status.st_ctim.tv_nsec) <=
             nanoseconds;
}

// A saved profile may come from another build or machine. Without a build id, a file must be older than the profile,
// and agree with it on the function.
void find_frames_in(Module& module, std::span<Location* const> locations, uint64_t time) {
  const std::shared_ptr<const File> file = module.file != nullptr ? module.file : open_plain_file(*module.path);
  if (file == nullptr || locations.empty()) return;
  Binary binary(*file, module);
  if (!binary.is_readable()) return;
  if (module.file != nullptr) module.build_id = binary.build_id();
  const bool is_surely_it =
      module.file != nullptr || (!module.build_id->empty() && module.build_id == binary.build_id());
  if (!is_surely_it && (!module.build_id->empty() || !is_unchanged_since(*file, time))) return;

  for (Location* location : locations) {
    if (!location->frames.empty() && location->frames[0].line != 0) continue;
    std::vector<Frame> frames = binary.frames_at(location->address - module.range.start + module.file_offset);
    if (frames.empty()) continue;
    const bool agrees =
        !location->frames.empty() && name_of(location->frames.back().symbol).text == name_of(frames.back().symbol).text;
    if (is_surely_it || agrees) location->frames = std::move(frames);
  }
}

}  // namespace

std::shared_ptr<const File> open_plain_file(const std::string& path) {
  const File place(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (!place || fstat(place.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  File file(open(("/proc/self/fd/" + std::to_string(place.descriptor())).c_str(), O_RDONLY | O_CLOEXEC));
  return file ? std::make_shared<const File>(std::move(file)) : nullptr;
}

void find_frames(Profile& of) {
  std::vector<std::vector<Location*>> by_module(of.modules.size());
  for (Location& location : of.locations) {
    if (location.module) by_module[*location.module].push_back(&location);
  }
  for (size_t index = 0; index < of.modules.size(); ++index)
    find_frames_in(of.modules[index], by_module[index], of.time);
}

}  // namespace arena::outside

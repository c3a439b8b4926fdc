#include "page.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "report.hpp"

namespace arena::outside {
namespace {

constexpr std::string_view kPageSource =
#include "page.html.inc"
    ;

constexpr std::array<profile::Value, 3> kGraphs{profile::kLiveBytes, profile::kPeakBytes, profile::kTotalBytes};

// A box of the flame graph, as page.html reads it. The root is the first, and each comes after its parent.
struct Box {
  size_t parent = 0;
  size_t name = 0;
  size_t place = 0;                                  // of its heaviest stack
  std::array<uint64_t, kGraphs.size()> own_bytes{};  // without its children's
  uint64_t heaviest = 0;
};

class Boxes {
 public:
  Boxes() { boxes_.push_back({0, index_of(text_of("all")), index_of(text_of(""))}); }

  void add(const std::vector<Call>& calls, const Stack& stack) {
    size_t box = 0;
    for (size_t depth = calls.size(); depth-- != 0;) {
      const auto [child, is_new] = children_.try_emplace({box, calls[depth].name}, boxes_.size());
      if (is_new) boxes_.push_back({box, index_of(calls[depth].name)});
      box = child->second;
      if (!is_new && stack.values[profile::kTotalBytes] <= boxes_[box].heaviest) continue;
      boxes_[box].heaviest = stack.values[profile::kTotalBytes];
      boxes_[box].place = index_of(calls[depth].place);
    }
    for (size_t graph = 0; graph < kGraphs.size(); ++graph)
      boxes_[box].own_bytes[graph] += stack.values[kGraphs[graph]];
  }

  void write_to(nlohmann::json& process) const {
    process["texts"] = texts_;
    for (const Box& box : boxes_) process["boxes"].push_back({box.parent, box.name, box.place, box.own_bytes});
  }

 private:
  size_t index_of(Text text) {
    const auto [entry, is_new] = indices_.try_emplace(text, texts_.size());
    if (is_new) texts_.push_back(*text);
    return entry->second;
  }

  std::vector<Box> boxes_;
  std::map<std::pair<size_t, Text>, size_t> children_;
  std::vector<std::string> texts_;
  std::map<Text, size_t> indices_;
};

}  // namespace

// Stacks that are too thin to see in any graph share one box, which bounds the page's size.
void Page::add(const Profile& of, const Blame& blame, const std::string& report) {
  constexpr uint64_t kThinnestShare = 50'000;
  std::array<uint64_t, profile::kValueCount> least{};
  for (const profile::Value value : kGraphs) least[value] = of.total(value) / kThinnestShare;
  Boxes boxes;
  for (const Stack& stack : of.stacks) {
    const bool is_seen =
        std::ranges::any_of(kGraphs, [&](profile::Value value) { return stack.values[value] > least[value]; });
    boxes.add(is_seen ? blame.calls_of(stack) : std::vector<Call>{{text_of("(small stacks)"), text_of("")}}, stack);
  }
  nlohmann::json process{{"title", title_of(of)}, {"report", report}};
  boxes.write_to(process);

  // A "<" could end the script that holds the data.
  if (!processes_.empty()) processes_ += ",";
  for (const char character : process.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
    processes_ += character == '<' ? std::string_view("\\u003c") : std::string_view(&character, 1);
  }
}

std::string Page::html() const {
  constexpr std::string_view kGap = "PROCESSES";
  return std::string(kPageSource).replace(kPageSource.find(kGap), kGap.size(), processes_);
}

}  // namespace arena::outside

#include "gateway/filter/filter_string.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "gateway/filter/filters.h"

namespace coldbase::gateway {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kWordEnds = " \t\r\n(),'";

class FilterParser {
 public:
  explicit FilterParser(std::string_view text) : text_(text) {}

  Result<hbase::Filter> Whole() {
    CB_ASSIGN(hbase::Filter filter, List(/*all=*/false, 0));
    if (SkipBlanks() < text_.size()) return Expected("AND, OR or the end");
    return filter;
  }

 private:
  // With `all`, parses operands joined by AND. Otherwise parses such lists joined by OR.
  Result<hbase::Filter> List(bool all, std::size_t depth) {
    std::vector<hbase::Filter> filters;
    do {
      CB_ASSIGN(filters.emplace_back(), all ? Operand(depth) : List(/*all=*/true, depth));
    } while (TakeWord(all ? "AND" : "OR"));
    return JoinFilters(all, std::move(filters));
  }

  Result<hbase::Filter> Operand(std::size_t depth) {
    if (depth > kMaxFilterNesting) {
      return Fail(ErrorCode::kInvalidArgument,
                  fmt::format("it nests more than {} deep; flatten it", kMaxFilterNesting));
    }
    if (Take('(')) {
      CB_ASSIGN(hbase::Filter inner, List(/*all=*/false, depth + 1));
      if (!Take(')')) return Expected("AND, OR or )");
      return inner;
    }
    const std::string_view name = Word();
    if (name == "SKIP" || name == "WHILE") {
      CB_ASSIGN(const hbase::Filter inner, Operand(depth + 1));
      return WrapFilter(name == "SKIP" ? "SkipFilter" : "WhileMatchFilter", inner);
    }
    if (name.empty()) return Expected("a filter");
    if (!Take('(')) return Expected("(");
    std::vector<FilterArgument> arguments;
    while (!Take(')')) {
      // HBase's parser treats a comma here as white space, so we do too.
      if (Take(',')) continue;
      CB_ASSIGN(arguments.emplace_back(), Argument());
    }
    return NamedFilter(name, arguments);
  }

  Result<FilterArgument> Argument() {
    if (!Take('\'')) {
      const std::string_view word = Word();
      if (word.empty()) return Expected("an argument or )");
      return FilterArgument{std::string(word)};
    }
    FilterArgument argument{.quoted = true};
    while (true) {
      const std::size_t quote = text_.find('\'', at_);
      if (quote == std::string_view::npos) return Expected("text that ends with a quote");
      argument.text += text_.substr(at_, quote - at_);
      at_ = quote + 1;
      if (!text_.substr(at_).starts_with('\'')) return argument;
      argument.text += text_[at_++];
    }
  }

  std::size_t SkipBlanks() {
    return at_ = std::min(text_.find_first_not_of(kBlanks, at_), text_.size());
  }

  bool Take(char sign) {
    if (!text_.substr(SkipBlanks()).starts_with(sign)) return false;
    ++at_;
    return true;
  }

  std::string_view Word() {
    const std::size_t start = SkipBlanks();
    at_ = std::min(text_.find_first_of(kWordEnds, start), text_.size());
    return text_.substr(start, at_ - start);
  }

  bool TakeWord(std::string_view wanted) {
    const std::size_t start = at_;
    if (Word() == wanted) return true;
    at_ = start;
    return false;
  }

  Failure Expected(std::string_view what) const {
    return Fail(ErrorCode::kInvalidArgument, fmt::format("expected {} at byte {}", what, at_ + 1));
  }

  const std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

Result<hbase::Filter> ParseFilter(std::string_view text) {
  if (text.size() > kMaxFilterBytes) {
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("a filter string takes at most {} bytes", kMaxFilterBytes));
  }
  Result<hbase::Filter> filter = FilterParser(text).Whole();
  if (!filter) return WithContext("incorrect filter string", filter.error());
  return filter;
}

}  // namespace coldbase::gateway

#include "cells/splits.h"

#include <fmt/format.h>

#include <set>

#include "base/bytes.h"
#include "base/text.h"
#include "cells/options.h"
#include "hbase/names.h"

namespace coldbase::cells {
namespace {

constexpr std::size_t kMaxSplits = 9'999;
// A split becomes part of a region's name, which is a row key itself.
constexpr std::size_t kMaxSplitBytes = 1024;

}  // namespace

std::vector<std::string> EvenSplits(Alphabet alphabet, std::uint32_t regions) {
  std::vector<std::string> splits;
  for (std::uint64_t region = 1; region < regions; ++region) {
    if (alphabet == Alphabet::kHexadecimal) {
      splits.push_back(fmt::format("{:08x}", (std::uint64_t{1} << 32) / regions * region));
    } else if (alphabet == Alphabet::kDecimal) {
      splits.push_back(fmt::format("{:08}", 100'000'000 / regions * region));
    } else {
      // This computes 2^64 / regions without overflowing.
      const std::uint64_t step = (UINT64_MAX - regions + 1) / regions + 1;
      AppendFixed(splits.emplace_back(), step * region, 8);
    }
  }
  return splits;
}

Result<std::vector<std::string>> ReadSplits(
    std::string_view list, char separator,
    const std::function<Result<std::string>(const std::string&)>& key_of) {
  std::set<std::string> splits;
  for (const std::string& item : Split(list, separator)) {
    if (item.empty()) continue;
    std::string key = hbase::UnescapeBytes(item);
    if (key == item) {
      CB_ASSIGN(key, key_of(item));
    }
    if (key.size() > kMaxSplitBytes)
      return Invalid(fmt::format("a split takes at most {} bytes", kMaxSplitBytes));
    if (!key.empty()) splits.insert(std::move(key));
    if (splits.size() > kMaxSplits)
      return Invalid(fmt::format("give at most {} splits", kMaxSplits));
  }
  if (splits.empty()) return Invalid("the list of splits is empty; leave the option out");
  return std::vector<std::string>(splits.begin(), splits.end());
}

}  // namespace coldbase::cells

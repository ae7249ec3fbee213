#include "tiering/history/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiering/site/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMostCharacters = 64;

bool Continues(char byte) { return (byte & 0xC0) == 0x80; }

std::size_t Characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, Continues);
}

// A name that would be too long is cut, and kept apart from others by a hash.
sql::TableName Beside(sql::TableName name, std::string suffix) {
  if (Characters(name.table) + suffix.size() > kMostCharacters) {
    suffix = fmt::format("_{:08x}{}", static_cast<std::uint32_t>(HashName(name.table)), suffix);
    while (Characters(name.table) + suffix.size() > kMostCharacters) {
      while (Continues(name.table.back())) name.table.pop_back();
      name.table.pop_back();
    }
  }
  name.table += suffix;
  return name;
}

}  // namespace

Names::Names(sql::TableName hot_table)
    : hot(std::move(hot_table)),
      cold(Beside(hot, "_cold")),
      all(Beside(hot, "_all")),
      cold_rows(Beside(hot, "_cold_rows")),
      moving_rows(Beside(hot, "_moving_rows")),
      gate(Beside(hot, "_cold_gate")),
      stage(Beside(hot, "_cold_stage")),
      copy(Beside(hot, "_cold_copy")),
      replaced(Beside(hot, "_cold_replaced")),
      ledger{hot.database, "coldbase_ledger"},
      unmatched(Beside(hot, "_cold_unmatched")),
      owners{hot.database, "coldbase_owners"} {}

sql::TableName Names::Removed(std::int64_t entry) const {
  return Beside(hot, fmt::format("_cold_removed_{}", entry));
}

std::vector<sql::TableName> Names::Tables(bool with_cold) const {
  std::vector<sql::TableName> tables{hot, gate, stage, ledger};
  if (with_cold) tables.insert(tables.end(), {cold, all, cold_rows, moving_rows});
  return tables;
}

std::string Names::ColdAsHot() const { return cold.Quoted() + " AS " + sql::QuoteName(hot.table); }

}  // namespace coldbase::tiering

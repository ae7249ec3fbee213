#include "tiering/archived_table/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiering/servers/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMaxCharacters = 64;

bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

std::size_t Characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsContinuationByte);
}

// Appends the suffix. A name that would become too long is cut, and gets a hash of the full name to
// keep it distinct.
sql::TableName WithSuffix(sql::TableName name, std::string suffix) {
  if (Characters(name.table) + suffix.size() > kMaxCharacters) {
    suffix = fmt::format("_{:08x}{}", static_cast<std::uint32_t>(HashName(name.table)), suffix);
    while (Characters(name.table) + suffix.size() > kMaxCharacters) {
      while (IsContinuationByte(name.table.back())) name.table.pop_back();
      name.table.pop_back();
    }
  }
  name.table += suffix;
  return name;
}

}  // namespace

ArchiveNames::ArchiveNames(sql::TableName hot_table)
    : hot(std::move(hot_table)),
      cold(WithSuffix(hot, "_cold")),
      all(WithSuffix(hot, "_all")),
      cold_rows(WithSuffix(hot, "_cold_rows")),
      moving_rows(WithSuffix(hot, "_moving_rows")),
      watermark(WithSuffix(hot, "_cold_gate")),
      stage(WithSuffix(hot, "_cold_stage")),
      copy(WithSuffix(hot, "_cold_copy")),
      replaced(WithSuffix(hot, "_cold_replaced")),
      ledger{hot.database, "coldbase_ledger"},
      unmatched(WithSuffix(hot, "_cold_unmatched")),
      owners{hot.database, "coldbase_owners"} {}

sql::TableName ArchiveNames::RetentionTable(std::int64_t entry) const {
  return WithSuffix(hot, fmt::format("_cold_removed_{}", entry));
}

std::vector<sql::TableName> ArchiveNames::Tables(bool with_cold) const {
  std::vector<sql::TableName> tables{hot, watermark, stage, ledger};
  if (with_cold) tables.insert(tables.end(), {cold, all, cold_rows, moving_rows});
  return tables;
}

std::string ArchiveNames::ColdAsHot() const {
  return cold.Quoted() + " AS " + sql::QuoteName(hot.table);
}

}  // namespace coldbase::tiering

#include "tiering/archived_table/row_sample.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "base/text.h"
#include "sql_client/values.h"

namespace coldbase::tiering {
namespace {

using sql::Kind;
using sql::QuoteName;

constexpr std::string_view kSampleKind = "sample";

// The sample is the first rows of a scan, which as a rule are the oldest and change least. Later
// inserts can push them back, so the search for them reads further.
constexpr int kSampledRows = 50;
constexpr int kSearchedRows = 1000;
// If this many rows have all gone back to a column's default, ordinary updates are no likely cause.
constexpr std::size_t kMinResetRows = 10;

// The sample is stored in the ledger but is not a move. To keep it out of queries about moves, it
// is stored under the negated archive id. docs/format.md describes the entry.
Ledger SampleLedger(ArchivedTable& archived) {
  return {archived.servers().hot(), archived.names(), -archived.watermark().archive_id};
}

bool ContainsName(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(names, [&](const auto& one) { return SameIgnoringCase(one, name); });
}

std::vector<std::string> ParseNames(const std::string& list) {
  if (list.empty()) return {};
  return sql::SplitNames(list, ',').value_or(std::vector<std::string>());
}

// SQL for a short hash of the value.
std::string HashOf(const sql::Column& column) {
  return fmt::format("IFNULL(CRC32(CAST({} AS BINARY)) % 65536, 'n')",
                     sql::ExactText(column, QuoteName(column.name)));
}

std::string IdOf(Checksummer& hasher, sql::Row row) {
  return fmt::format("{:016x}", hasher.Hash(row).digest.front());
}

// The identifying columns come first in each row, and then the expressions.
std::string FirstRows(const sql::Table& hot, const sql::Columns& identifying,
                      const std::string& expressions, int limit) {
  // The hint keeps the order of the scan the same, whichever columns are read.
  return fmt::format("SELECT {}, {} FROM {} USE INDEX () LIMIT {}", sql::SelectList(identifying),
                     expressions, hot.name.Quoted(), limit);
}

sql::Columns IdentifyingColumns(const sql::Table& hot) {
  if (hot.key() == nullptr) return hot.columns;
  sql::Columns columns;
  for (const sql::KeyPart& part : hot.key()->parts) columns.push_back(*hot.Find(part.column));
  return columns;
}

}  // namespace

bool HasExpressionDefault(const sql::Column& column) {
  const std::string text = Lower(column.default_sql);
  const bool constant = text.empty() || text == "null" || text.ends_with('\'') ||
                        text.starts_with("0x") || sql::IsNumber(text);
  return !constant;
}

std::string HoldsDefault(const sql::Column& column) {
  const std::string name = QuoteName(column.name);
  if (column.generated != sql::Generated::kNo || HasExpressionDefault(column)) return "FALSE";
  if (!column.default_sql.empty() && column.default_sql != "NULL") {
    // Text is compared as bytes, because a collation could take 'a' and 'A' for equal.
    return fmt::format(fmt::runtime(column.kind == Kind::kText
                                        ? "CAST({0} AS BINARY) <=> CAST(DEFAULT({0}) AS BINARY)"
                                        : "{0} <=> DEFAULT({0})"),
                       name);
  }
  if (column.nullable) return name + " IS NULL";
  // A NOT NULL column without a default gets the implicit default of its type.
  if (column.base_type == "json") return fmt::format("JSON_TYPE({}) = 'NULL'", name);
  if (column.base_type == "enum") return name + " + 0 = 1";
  if (column.base_type == "binary" || column.kind == Kind::kAddress)
    return fmt::format("HEX({}) NOT RLIKE '[^0]'", name);
  if (column.kind == Kind::kText || column.kind == Kind::kBytes)
    return fmt::format("LENGTH({}) = 0", name);
  return name + " + 0 = 0";
}

Result<RowSample> RowSample::Load(ArchivedTable& archived) {
  CB_ASSIGN(const auto entries, SampleLedger(archived).Select("TRUE"));
  RowSample sample;
  if (entries.empty()) return sample;
  const LedgerEntry& entry = entries.front();
  sample.columns_ = ParseNames(entry.columns);
  sample.identifying_ = ParseNames(entry.held_keys);
  sample.dropped_ = ParseNames(entry.bound);
  for (const std::string& line : Split(entry.subject, '\n')) {
    const std::vector<std::string> words = Split(line, ' ');
    if (words.size() == sample.columns_.size() + 1)
      sample.rows_.push_back({words.front(), {words.begin() + 1, words.end()}});
  }
  return sample;
}

Status RowSample::Record(ArchivedTable& archived) {
  if (!archived.servers().execute() || !archived.has_cold()) return {};
  const sql::Table& hot = archived.hot();
  const sql::Columns identifying = IdentifyingColumns(hot);
  Checksummer hasher(identifying);
  std::vector<std::string> lines;
  Status read = archived.servers().hot().ForEach(
      FirstRows(hot, identifying, Join(hot.columns, ", ", HashOf), kSampledRows),
      [&](sql::Row row) {
        lines.push_back(IdOf(hasher, row) + ' ' +
                        Join(row.subspan(identifying.size()), " ",
                             [](const sql::Value& hash) { return hash.value_or("n"); }));
        return Status();
      });
  // If the table was altered since it was opened, these rows may be newer than a column that `hot`
  // does not list, and would mislead the next run. The old sample is still valid, so it is kept.
  const Status unaltered = archived.CheckUnaltered();
  if (!unaltered) return unaltered.Is(ErrorCode::kTableChanged) ? Status() : unaltered;
  if (!read) return read;

  sql::Columns dropped = archived.cold().columns;
  std::erase_if(dropped, [&](const sql::Column& column) {
    return column.name == kBatch || hot.Find(column.name) != nullptr;
  });
  const LedgerEntry entry{.kind = std::string(kSampleKind),
                          .state = std::string(states::kDone),
                          .subject = Join(lines, "\n"),
                          .bound = sql::NameList(dropped),
                          .columns = sql::NameList(hot.columns),
                          .held_keys = sql::NameList(identifying)};
  CB_ASSIGN(const auto saved, SampleLedger(archived).Select("TRUE"));
  const auto contents = [](const LedgerEntry& one) {
    return std::tie(one.subject, one.bound, one.columns, one.held_keys);
  };
  if (!saved.empty() && contents(saved.front()) == contents(entry)) return {};
  return SampleLedger(archived).Save(entry);
}

bool RowSample::Had(const std::string& column) const { return ContainsName(columns_, column); }

bool RowSample::SawDropped(const std::string& column) const {
  return ContainsName(dropped_, column);
}

Result<std::vector<RowSample::StillHotRow>> RowSample::FindStillHotRows(
    ArchivedTable& archived, const std::string& expressions) const {
  std::vector<StillHotRow> still_hot;
  sql::Columns identifying;
  for (const std::string& name : identifying_) {
    const sql::Column* column = archived.hot().Find(name);
    if (column == nullptr) return still_hot;
    identifying.push_back(*column);
  }
  if (rows_.empty() || identifying.empty()) return still_hot;
  Checksummer hasher(identifying);
  CB_TRY(archived.servers().hot().ForEach(
      FirstRows(archived.hot(), identifying, expressions, kSearchedRows), [&](sql::Row row) {
        const auto known = std::ranges::find(rows_, IdOf(hasher, row), &Row::id);
        if (known != rows_.end()) still_hot.push_back({&*known, row.subspan(identifying.size())});
        return Status();
      }));
  return still_hot;
}

Result<std::vector<sql::Record>> RowSample::Read(ArchivedTable& archived,
                                                 const std::string& expressions) const {
  CB_ASSIGN(const auto still_hot, FindStillHotRows(archived, expressions));
  std::vector<sql::Record> records;
  records.reserve(still_hot.size());
  for (const StillHotRow& row : still_hot) records.push_back(row.now);
  return records;
}

Result<std::vector<std::string>> RowSample::ReplacedColumns(ArchivedTable& archived) const {
  // Only the columns that exist both in the sample and now are compared. `now` lists them in the
  // present order, and `then` lists their positions in the sample.
  sql::Columns now = archived.hot().columns;
  std::erase_if(now, [&](const sql::Column& column) { return !Had(column.name); });
  std::vector<std::size_t> then;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (archived.hot().Find(columns_[i]) != nullptr) then.push_back(i);
  }
  std::vector<std::string> replaced;
  if (now.empty() || now.size() != then.size()) return replaced;
  CB_ASSIGN(const auto rows, FindStillHotRows(archived, Join(now, ", ", HashOf) + ", " +
                                                            Join(now, ", ", HoldsDefault)));
  std::vector<std::size_t> old_place;  // For each of `now`, its place in `columns_`.
  for (const sql::Column& column : now) {
    old_place.push_back(*std::ranges::find_if(
        then, [&](std::size_t i) { return SameIgnoringCase(columns_[i], column.name); }));
  }
  const auto changed = [&](const StillHotRow& row, std::size_t place) {
    return row.now.Text(place) != row.then->hashes[old_place[place]];
  };
  const auto was_updated = [&](const StillHotRow& row) {
    for (std::size_t place = 0; place < now.size(); ++place) {
      if (now[place].generated == sql::Generated::kNo && changed(row, place)) return true;
    }
    return false;
  };
  for (std::size_t place = 0; place < now.size(); ++place) {
    const std::size_t own = old_place[place];
    const auto count_like = [&](std::size_t old_column) -> std::size_t {
      return std::ranges::count_if(rows, [&](const StillHotRow& row) {
        return row.now.Text(place) == row.then->hashes[old_column];
      });
    };
    const std::size_t unchanged = count_like(own);
    if (unchanged == rows.size()) continue;
    const bool all_default = std::ranges::all_of(
        rows, [&](const StillHotRow& row) { return row.now.Number(now.size() + place) == 1; });
    // A change of position is evidence of a replacement. A column that is dropped and added again
    // goes last by default, and two columns that swap names keep their positions.
    const bool moved = then[place] != own;
    const bool added_again =
        all_default && (moved || (unchanged == 0 && rows.size() >= kMinResetRows));
    const bool swapped = moved && count_like(then[place]) == rows.size();
    const bool has_new_expression = now[place].generated != sql::Generated::kNo &&
                                    std::ranges::any_of(rows, [&](const StillHotRow& row) {
                                      return changed(row, place) && !was_updated(row);
                                    });
    if (added_again || swapped || has_new_expression) replaced.push_back(now[place].name);
  }
  return replaced;
}

}  // namespace coldbase::tiering

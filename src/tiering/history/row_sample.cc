#include "tiering/history/row_sample.h"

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
constexpr std::size_t kLeastResetRows = 10;

// The sample is no move, so it is kept apart from the history's entries, under the negated id.
// docs/format.md describes the entry.
Ledger SampleLedger(History& history) {
  return {history.site().hot(), history.names(), -history.gate().archive_id};
}

bool Lists(const std::vector<std::string>& names, const std::string& name) {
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

std::string IdOf(Counter& hasher, sql::Row row) {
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
    // A collation would take 'a' for 'A'.
    return fmt::format(fmt::runtime(column.kind == Kind::kText
                                        ? "CAST({0} AS BINARY) <=> CAST(DEFAULT({0}) AS BINARY)"
                                        : "{0} <=> DEFAULT({0})"),
                       name);
  }
  if (column.nullable) return name + " IS NULL";
  // The rest are the implicit defaults of the types.
  if (column.base_type == "json") return fmt::format("JSON_TYPE({}) = 'NULL'", name);
  if (column.base_type == "enum") return name + " + 0 = 1";
  if (column.base_type == "binary" || column.kind == Kind::kAddress)
    return fmt::format("HEX({}) NOT RLIKE '[^0]'", name);
  if (column.kind == Kind::kText || column.kind == Kind::kBytes)
    return fmt::format("LENGTH({}) = 0", name);
  return name + " + 0 = 0";
}

Result<RowSample> RowSample::Load(History& history) {
  CB_ASSIGN(const auto entries, SampleLedger(history).Select("TRUE"));
  RowSample sample;
  if (entries.empty()) return sample;
  const Entry& entry = entries.front();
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

Status RowSample::Record(History& history) {
  if (!history.site().execute() || !history.has_cold()) return {};
  const sql::Table& hot = history.hot();
  const sql::Columns identifying = IdentifyingColumns(hot);
  Counter hasher(identifying);
  std::vector<std::string> lines;
  Status read = history.site().hot().ForEach(
      FirstRows(hot, identifying, Join(hot.columns, ", ", HashOf), kSampledRows),
      [&](sql::Row row) {
        lines.push_back(IdOf(hasher, row) + ' ' +
                        Join(row.subspan(identifying.size()), " ",
                             [](const sql::Value& hash) { return hash.value_or("n"); }));
        return Status();
      });
  // After an ALTER the rows may be newer than a column that `hot` lacks. The old sample still
  // holds.
  const Status unaltered = history.CheckUnaltered();
  if (!unaltered) return unaltered.Is(ErrorCode::kTableChanged) ? Status() : unaltered;
  if (!read) return read;

  sql::Columns dropped = history.cold().columns;
  std::erase_if(dropped, [&](const sql::Column& column) {
    return column.name == kBatch || hot.Find(column.name) != nullptr;
  });
  const Entry entry{.kind = std::string(kSampleKind),
                    .state = std::string(states::kDone),
                    .subject = Join(lines, "\n"),
                    .bound = sql::NameList(dropped),
                    .columns = sql::NameList(hot.columns),
                    .held_keys = sql::NameList(identifying)};
  CB_ASSIGN(const auto saved, SampleLedger(history).Select("TRUE"));
  const auto contents = [](const Entry& one) {
    return std::tie(one.subject, one.bound, one.columns, one.held_keys);
  };
  if (!saved.empty() && contents(saved.front()) == contents(entry)) return {};
  return SampleLedger(history).Save(entry);
}

bool RowSample::Had(const std::string& column) const { return Lists(columns_, column); }

bool RowSample::SawDropped(const std::string& column) const { return Lists(dropped_, column); }

Result<std::vector<RowSample::Survivor>> RowSample::Survivors(
    History& history, const std::string& expressions) const {
  std::vector<Survivor> survivors;
  sql::Columns identifying;
  for (const std::string& name : identifying_) {
    const sql::Column* column = history.hot().Find(name);
    if (column == nullptr) return survivors;
    identifying.push_back(*column);
  }
  if (rows_.empty() || identifying.empty()) return survivors;
  Counter hasher(identifying);
  CB_TRY(history.site().hot().ForEach(
      FirstRows(history.hot(), identifying, expressions, kSearchedRows), [&](sql::Row row) {
        const auto known = std::ranges::find(rows_, IdOf(hasher, row), &Row::id);
        if (known != rows_.end()) survivors.push_back({&*known, row.subspan(identifying.size())});
        return Status();
      }));
  return survivors;
}

Result<std::vector<sql::Record>> RowSample::Read(History& history,
                                                 const std::string& expressions) const {
  CB_ASSIGN(const auto survivors, Survivors(history, expressions));
  std::vector<sql::Record> records;
  records.reserve(survivors.size());
  for (const Survivor& survivor : survivors) records.push_back(survivor.now);
  return records;
}

Result<std::vector<std::string>> RowSample::ReplacedColumns(History& history) const {
  // The columns that the table had then and has now, in the order of each time.
  sql::Columns now = history.hot().columns;
  std::erase_if(now, [&](const sql::Column& column) { return !Had(column.name); });
  std::vector<std::size_t> then;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (history.hot().Find(columns_[i]) != nullptr) then.push_back(i);
  }
  std::vector<std::string> replaced;
  if (now.empty() || now.size() != then.size()) return replaced;
  CB_ASSIGN(const auto rows,
            Survivors(history, Join(now, ", ", HashOf) + ", " + Join(now, ", ", HoldsDefault)));
  std::vector<std::size_t> old_place;  // For each of `now`, its place in `columns_`.
  for (const sql::Column& column : now) {
    old_place.push_back(*std::ranges::find_if(
        then, [&](std::size_t i) { return SameIgnoringCase(columns_[i], column.name); }));
  }
  const auto changed = [&](const Survivor& row, std::size_t place) {
    return row.now.Text(place) != row.then->hashes[old_place[place]];
  };
  const auto was_updated = [&](const Survivor& row) {
    for (std::size_t place = 0; place < now.size(); ++place) {
      if (now[place].generated == sql::Generated::kNo && changed(row, place)) return true;
    }
    return false;
  };
  for (std::size_t place = 0; place < now.size(); ++place) {
    const std::size_t own = old_place[place];
    const auto count_like = [&](std::size_t old_column) -> std::size_t {
      return std::ranges::count_if(rows, [&](const Survivor& row) {
        return row.now.Text(place) == row.then->hashes[old_column];
      });
    };
    const std::size_t unchanged = count_like(own);
    if (unchanged == rows.size()) continue;
    const bool all_default = std::ranges::all_of(
        rows, [&](const Survivor& row) { return row.now.Number(now.size() + place) == 1; });
    // ADD COLUMN puts a column last unless told otherwise, and a rename leaves it where it is.
    const bool moved = then[place] != own;
    const bool added_again =
        all_default && (moved || (unchanged == 0 && rows.size() >= kLeastResetRows));
    const bool swapped = moved && count_like(then[place]) == rows.size();
    const bool has_new_expression = now[place].generated != sql::Generated::kNo &&
                                    std::ranges::any_of(rows, [&](const Survivor& row) {
                                      return changed(row, place) && !was_updated(row);
                                    });
    if (added_again || swapped || has_new_expression) replaced.push_back(now[place].name);
  }
  return replaced;
}

}  // namespace coldbase::tiering

#include "tiering/moves/merge_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/archived_table/table_checksums.h"
#include "tiering/moves/copy.h"
#include "tiering/moves/partitions.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kRowsPerLookup = 2048;

struct SourceRow {
  std::string number;
  sql::Record key;
  Checksum hash;
};
using SourceRows = std::vector<SourceRow>;

std::string WithNumbers(const SourceRows& rows) {
  return fmt::format("{} IN ({})", kRowNumber, Join(rows, ",", &SourceRow::number));
}

// Looks up rows of the side table by key, in either the hot table or the cold table.
class KeyLookup {
 public:
  KeyLookup(sql::Connection& server, const sql::Table& table, const std::vector<sql::KeyPart>& key,
            const sql::Columns& columns)
      : server_(server), table_(table), order_(table, key) {
    for (const sql::Column& column : columns) {
      if (const sql::Column* counterpart = table.Find(column.name))
        columns_.push_back(*counterpart);
    }
    has_every_column_ = columns_.size() == columns.size();
  }

  // Removes from `rows` those that the table has with the same values.
  Status RemoveIdentical(SourceRows& rows) {
    if (rows.empty() || !has_every_column_) return {};
    Checksummer hasher(columns_);
    std::set<std::array<std::uint64_t, 2>> digests;
    CB_TRY(server_.ForEach(Select(sql::SelectList(columns_), rows), [&](sql::Row row) {
      digests.insert(hasher.Hash(row).digest);
      return Status();
    }));
    std::erase_if(rows, [&](const SourceRow& row) { return digests.contains(row.hash.digest); });
    return {};
  }

  // Removes from `rows` those whose keys the table has. Only the server knows which keys are equal
  // under its collation, so this bisects the list until a part has no match or is a single row.
  Status RemoveExistingKeys(SourceRows& rows) {
    if (rows.empty()) return {};
    CB_ASSIGN(const bool some_exist, server_.HasRows(Select("1", rows)));
    if (!some_exist) return {};
    if (rows.size() == 1) {
      rows.clear();
      return {};
    }
    const auto middle = rows.begin() + std::ssize(rows) / 2;
    SourceRows second(middle, rows.end());
    rows.erase(middle, rows.end());
    CB_TRY(RemoveExistingKeys(rows));
    CB_TRY(RemoveExistingKeys(second));
    rows.insert(rows.end(), second.begin(), second.end());
    return {};
  }

 private:
  std::string Select(const std::string& list, const SourceRows& rows) const {
    std::vector<sql::Record> keys;
    for (const SourceRow& row : rows) keys.push_back(row.key);
    return fmt::format("SELECT {} FROM {} WHERE {}", list, table_.name.Quoted(),
                       order_.OneOf(keys));
  }

  sql::Connection& server_;
  const sql::Table& table_;
  sql::Order order_;
  sql::Columns columns_;
  bool has_every_column_ = false;
};

class RowMerger {
 public:
  RowMerger(ArchivedTable& archived, const sql::Table& source, sql::Columns columns)
      : archived_(archived),
        cold_(archived.cold_server()),
        source_(source.name.Quoted()),
        columns_(std::move(columns)),
        added_(columns_, archived.watermark().time_column),
        entry_{.kind = std::string(kinds::kRows),
               .subject = std::string(kReinstated) + source.name.Shown()} {
    if (const sql::Index* key = archived.hot().key()) {
      order_.emplace(source, key->parts);
      lookups_.emplace_back(archived.servers().hot(), archived.hot(), key->parts, columns_);
      lookups_.emplace_back(cold_, archived.cold(), key->parts, columns_);
    }
  }

  Result<MergeResult> Run() {
    if (!order_) return RunWithoutKey();
    const auto add_absent = [&](SourceRows rows) -> Status {
      for (KeyLookup& lookup : lookups_) CB_TRY(lookup.RemoveIdentical(rows));
      for (KeyLookup& lookup : lookups_) CB_TRY(lookup.RemoveExistingKeys(rows));
      return rows.empty() ? Status() : Add(WithNumbers(rows));
    };
    CB_TRY(ForEachChunk(add_absent));
    CB_TRY(VerifyAndPublish());
    // The rows that were just added are now identical to cold rows, so whatever matches nothing is
    // a conflict. A run that repeats a killed one reaches the same result.
    MergeResult done{added_.checksum().rows};
    std::vector<std::string> deletions;
    const auto find_conflicts = [&](SourceRows rows) -> Status {
      const std::string range =
          fmt::format("{} BETWEEN {} AND {}", kRowNumber, rows.front().number, rows.back().number);
      for (KeyLookup& lookup : lookups_) CB_TRY(lookup.RemoveIdentical(rows));
      done.conflicts += std::ssize(rows);
      deletions.push_back(rows.empty() ? range : range + " AND NOT " + WithNumbers(rows));
      return {};
    };
    CB_TRY(ForEachChunk(find_conflicts));
    if (done.conflicts == 0) return done;
    for (const std::string& rows : deletions)
      CB_TRY(cold_.Run(fmt::format("DELETE FROM {} WHERE {}", source_, rows)));
    return done;
  }

 private:
  // Without a key, rows cannot be looked up. A ledger entry with the same source and checksum shows
  // that an earlier run has already added them.
  Result<MergeResult> RunWithoutKey() {
    Checksummer all(columns_);
    CB_TRY(ChecksumRows(cold_, source_, all));
    CB_ASSIGN(const auto earlier,
              archived_.ledger().Select("subject = " + sql::QuoteText(entry_.subject)));
    if (std::ranges::count(earlier, all.checksum(), &LedgerEntry::cold) == 0) CB_TRY(Add("TRUE"));
    CB_TRY(VerifyAndPublish());
    return MergeResult{added_.checksum().rows};
  }

  Status ForEachChunk(const std::function<Status(SourceRows)>& visit) {
    Checksummer hasher(columns_);
    for (std::string last = "0";;) {
      CB_TRY(archived_.servers().Throttle());
      SourceRows rows;
      CB_TRY(cold_.ForEach(
          fmt::format("SELECT {0}, {1} FROM {2} WHERE {1} > {3} ORDER BY {1} LIMIT {4}",
                      sql::SelectList(columns_), kRowNumber, source_, last, kRowsPerLookup),
          [&](sql::Row row) {
            rows.push_back({std::string(row.back().value_or("")), order_->PositionOf(row, columns_),
                            hasher.Hash(row)});
            return Status();
          }));
      if (rows.empty()) return {};
      last = rows.back().number;
      CB_TRY(visit(std::move(rows)));
    }
  }

  Status Add(const std::string& condition) {
    if (entry_.number == 0) CB_TRY(archived_.OpenEntry(entry_));
    const std::string rows = fmt::format("{} WHERE {}", source_, condition);
    CB_TRY(ChecksumRows(cold_, rows, added_));
    return cold_.Run(fmt::format("INSERT INTO {0} ({1}, {2}) SELECT {1}, {3} FROM {4}",
                                 archived_.names().cold.Quoted(), sql::NameList(columns_), kBatch,
                                 entry_.number, rows));
  }

  Status VerifyAndPublish() {
    if (entry_.number == 0) return {};
    CrashPoint("copied");
    CB_TRY(CompareBatch(archived_, entry_, added_, source_));
    entry_.Record(added_);
    entry_.state = states::kDone;
    CB_TRY(archived_.PublishBatch(entry_));
    CrashPoint("admitted");
    return archived_.RecordPosition();
  }

  ArchivedTable& archived_;
  sql::Connection& cold_;
  const std::string source_;
  const sql::Columns columns_;
  Checksummer added_;
  LedgerEntry entry_;
  std::optional<sql::Order> order_;
  std::vector<KeyLookup> lookups_;
};

// Returns the columns of `source` that hold values. Refuses a table that does not fit the cold
// table.
Result<sql::Columns> ColumnsToMerge(ArchivedTable& archived, const sql::Table& source) {
  if (source.Find(kRowNumber) == nullptr) {
    return Refuse(source.name.Shown() +
                  " does not hold rows that Coldbase set aside; `coldbase undrop` lists the tables "
                  "that do");
  }
  sql::Columns columns = StoredColumns(source, archived.cold());
  std::erase_if(columns, [](const sql::Column& column) { return column.name == kRowNumber; });
  for (const sql::Column& column : columns) {
    const sql::Column* counterpart = archived.cold().Find(column.name);
    if (counterpart != nullptr && TypeFingerprint(*counterpart) == TypeFingerprint(column))
      continue;
    return Refuse(fmt::format("{} has no column like {} of {}; alter the second table to match",
                              archived.names().cold.Shown(), sql::QuoteName(column.name),
                              source.name.Shown()));
  }
  if (const sql::Index* key = archived.hot().key()) {
    for (const sql::KeyPart& part : key->parts) {
      CB_TRY(source.Require(part.column));
      CB_TRY(archived.cold().Require(part.column));
    }
  }
  return columns;
}

// If the cold table has a column that `source` lacks, the merged rows get that column's default.
// But a column that was added while the cold table was empty has no default, because no row needed
// one. The right value is then unknown, so this refuses.
Status CheckNoValueUnknown(ArchivedTable& archived, const sql::Table& source) {
  const auto has_default = [](const sql::Column& column) {
    return !column.default_sql.empty() && column.default_sql != "NULL";
  };
  for (const sql::Column& column : archived.cold().columns) {
    const sql::Column* hot = archived.hot().Find(column.name);
    if (hot == nullptr || source.Find(column.name) != nullptr || has_default(column) ||
        column.generated != sql::Generated::kNo || (hot->nullable && !has_default(*hot))) {
      continue;
    }
    return Refuse(fmt::format(
        "{} is older than column {}, whose value in those rows is not known; add the column there "
        "with that value as its default, and run again",
        source.name.Shown(), sql::QuoteName(column.name)));
  }
  return {};
}

}  // namespace

Result<MergeResult> MergeIntoColdTable(ArchivedTable& archived, const sql::TableName& source) {
  CB_ASSIGN(const sql::Table table, sql::Describe(archived.cold_server(), source));
  CB_ASSIGN(sql::Columns columns, ColumnsToMerge(archived, table));
  CB_TRY(CheckNoValueUnknown(archived, table));
  CB_TRY(RaiseAutoIncrementAbove(archived, table));
  CB_ASSIGN(const MergeResult done, RowMerger(archived, table, std::move(columns)).Run());
  if (done.conflicts == 0)
    CB_TRY(RunDdl(archived.servers(), archived.cold_server(), source,
                  "DROP TABLE " + source.Quoted()));
  return done;
}

Failure ConflictsRemain(const sql::TableName& source, std::int64_t rows) {
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("{} keeps {} for whose keys the table has other values; carry over what "
                          "you need from there",
                          source.Shown(), FormatCount(rows, "row")));
}

}  // namespace coldbase::tiering

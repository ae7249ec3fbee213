#include "tiering/moves/reinstate.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/set_aside.h"
#include "tiering/history/survey.h"
#include "tiering/moves/copy.h"
#include "tiering/moves/partitions.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kRowsPerLookup = 2048;

struct AsideRow {
  std::string number;
  sql::Record key;
  Tally hash;
};
using AsideRows = std::vector<AsideRow>;

std::string WithNumbers(const AsideRows& rows) {
  return fmt::format("{} IN ({})", kRowNumber, Join(rows, ",", &AsideRow::number));
}

// The hot table or the cold one, as a place where a row may be already.
class Place {
 public:
  Place(sql::Connection& server, const sql::Table& table, const std::vector<sql::KeyPart>& key,
        const sql::Columns& columns)
      : server_(server), table_(table), order_(table, key) {
    for (const sql::Column& column : columns) {
      if (const sql::Column* twin = table.Find(column.name)) columns_.push_back(*twin);
    }
    has_every_column_ = columns_.size() == columns.size();
  }

  // Removes the rows that the table has with the same values.
  Status RemoveIdentical(AsideRows& rows) {
    if (rows.empty() || !has_every_column_) return {};
    Counter hasher(columns_);
    std::set<std::array<std::uint64_t, 2>> digests;
    CB_TRY(server_.ForEach(Select(sql::SelectList(columns_), rows), [&](sql::Row row) {
      digests.insert(hasher.Hash(row).digest);
      return Status();
    }));
    std::erase_if(rows, [&](const AsideRow& row) { return digests.contains(row.hash.digest); });
    return {};
  }

  // Removes the rows whose keys the table has. Only the server knows which keys its collation takes
  // for equal, so it is asked about halves of the list until it has none of them, or just one.
  Status RemoveTaken(AsideRows& rows) {
    if (rows.empty()) return {};
    CB_ASSIGN(const bool some_taken, server_.HasRows(Select("1", rows)));
    if (!some_taken) return {};
    if (rows.size() == 1) {
      rows.clear();
      return {};
    }
    const auto middle = rows.begin() + std::ssize(rows) / 2;
    AsideRows second(middle, rows.end());
    rows.erase(middle, rows.end());
    CB_TRY(RemoveTaken(rows));
    CB_TRY(RemoveTaken(second));
    rows.insert(rows.end(), second.begin(), second.end());
    return {};
  }

 private:
  std::string Select(const std::string& list, const AsideRows& rows) const {
    std::vector<sql::Record> keys;
    for (const AsideRow& row : rows) keys.push_back(row.key);
    return fmt::format("SELECT {} FROM {} WHERE {}", list, table_.name.Quoted(),
                       order_.OneOf(keys));
  }

  sql::Connection& server_;
  const sql::Table& table_;
  sql::Order order_;
  sql::Columns columns_;
  bool has_every_column_ = false;
};

class Reinstater {
 public:
  Reinstater(History& history, const sql::Table& source, sql::Columns columns)
      : history_(history),
        cold_(history.cold_server()),
        source_(source.name.Quoted()),
        columns_(std::move(columns)),
        added_(columns_, history.gate().time_column),
        entry_{.kind = std::string(kinds::kRows),
               .subject = std::string(kReinstated) + source.name.Shown()} {
    if (const sql::Index* key = history.hot().key()) {
      order_.emplace(source, key->parts);
      places_.emplace_back(history.site().hot(), history.hot(), key->parts, columns_);
      places_.emplace_back(cold_, history.cold(), key->parts, columns_);
    }
  }

  Result<Reinstated> Run() {
    if (!order_) return RunWithoutKey();
    const auto add_absent = [&](AsideRows rows) -> Status {
      for (Place& place : places_) CB_TRY(place.RemoveIdentical(rows));
      for (Place& place : places_) CB_TRY(place.RemoveTaken(rows));
      return rows.empty() ? Status() : Add(WithNumbers(rows));
    };
    CB_TRY(ForEachChunk(add_absent));
    CB_TRY(Admit());
    // The rows that were just added have an identical twin by now, so a rerun ends here too.
    Reinstated done{added_.tally().rows};
    std::vector<std::string> deletions;
    const auto find_conflicts = [&](AsideRows rows) -> Status {
      const std::string range =
          fmt::format("{} BETWEEN {} AND {}", kRowNumber, rows.front().number, rows.back().number);
      for (Place& place : places_) CB_TRY(place.RemoveIdentical(rows));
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
  // Rows cannot be looked up, so the ledger shows whether an earlier run has added them.
  Result<Reinstated> RunWithoutKey() {
    Counter all(columns_);
    CB_TRY(CountRows(cold_, source_, all));
    CB_ASSIGN(const auto earlier,
              history_.ledger().Select("subject = " + sql::QuoteText(entry_.subject)));
    if (std::ranges::count(earlier, all.tally(), &Entry::cold) == 0) CB_TRY(Add("TRUE"));
    CB_TRY(Admit());
    return Reinstated{added_.tally().rows};
  }

  Status ForEachChunk(const std::function<Status(AsideRows)>& visit) {
    Counter hasher(columns_);
    for (std::string last = "0";;) {
      CB_TRY(history_.site().Throttle());
      AsideRows rows;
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
    if (entry_.number == 0) CB_TRY(history_.Begin(entry_));
    const std::string rows = fmt::format("{} WHERE {}", source_, condition);
    CB_TRY(CountRows(cold_, rows, added_));
    return cold_.Run(fmt::format("INSERT INTO {0} ({1}, {2}) SELECT {1}, {3} FROM {4}",
                                 history_.names().cold.Quoted(), sql::NameList(columns_), kBatch,
                                 entry_.number, rows));
  }

  Status Admit() {
    if (entry_.number == 0) return {};
    CrashPoint("copied");
    Site& site = history_.site();
    CB_TRY(CompareRows(site, cold_,
                       history_.names().cold.Quoted() + " WHERE " + history_.RowsOf(entry_), added_,
                       source_));
    entry_.Record(added_);
    entry_.state = states::kDone;
    Gate gate = history_.gate();
    gate.last_batch = entry_.number;
    sql::Transaction transaction(site.hot());
    CB_TRY(transaction.Begin());
    CB_TRY(history_.Commit(transaction, {&entry_, 1}, gate));
    CrashPoint("admitted");
    return history_.RecordPosition();
  }

  History& history_;
  sql::Connection& cold_;
  const std::string source_;
  const sql::Columns columns_;
  Counter added_;
  Entry entry_;
  std::optional<sql::Order> order_;
  std::vector<Place> places_;
};

// The columns of `source` that hold values. Refuses a table that does not fit the cold one.
Result<sql::Columns> ColumnsToReinstate(History& history, const sql::Table& source) {
  if (source.Find(kRowNumber) == nullptr) {
    return Refuse(source.name.Shown() +
                  " does not hold rows that Coldbase set aside; `coldbase undrop` lists the tables "
                  "that do");
  }
  sql::Columns columns = StoredColumns(source, history.cold());
  std::erase_if(columns, [](const sql::Column& column) { return column.name == kRowNumber; });
  for (const sql::Column& column : columns) {
    const sql::Column* twin = history.cold().Find(column.name);
    if (twin != nullptr && TypeFingerprint(*twin) == TypeFingerprint(column)) continue;
    return Refuse(fmt::format("{} has no column like {} of {}; alter the second table to match",
                              history.names().cold.Shown(), sql::QuoteName(column.name),
                              source.name.Shown()));
  }
  if (const sql::Index* key = history.hot().key()) {
    for (const sql::KeyPart& part : key->parts) {
      CB_TRY(source.Require(part.column));
      CB_TRY(history.cold().Require(part.column));
    }
  }
  return columns;
}

// A column that is newer than `source` takes its value from the cold column's default. But one that
// was added while the cold table was empty has none, as no row needed it.
Status CheckNoValueUnknown(History& history, const sql::Table& source) {
  const auto has_default = [](const sql::Column& column) {
    return !column.default_sql.empty() && column.default_sql != "NULL";
  };
  for (const sql::Column& column : history.cold().columns) {
    const sql::Column* hot = history.hot().Find(column.name);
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

Result<Reinstated> ReinstateRows(History& history, const sql::TableName& source) {
  CB_ASSIGN(const sql::Table table, sql::Describe(history.cold_server(), source));
  CB_ASSIGN(sql::Columns columns, ColumnsToReinstate(history, table));
  CB_TRY(CheckNoValueUnknown(history, table));
  CB_TRY(RaiseAutoIncrementAbove(history, table));
  CB_ASSIGN(const Reinstated done, Reinstater(history, table, std::move(columns)).Run());
  if (done.conflicts == 0)
    CB_TRY(RunDdl(history.site(), history.cold_server(), source, "DROP TABLE " + source.Quoted()));
  return done;
}

Failure ConflictsRemain(const sql::TableName& source, std::int64_t rows) {
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("{} keeps {} for whose keys the table has other values; carry over what "
                          "you need from there",
                          source.Shown(), Counted(rows, "row")));
}

}  // namespace coldbase::tiering

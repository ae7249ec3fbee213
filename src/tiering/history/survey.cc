#include "tiering/history/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"

namespace coldbase::tiering {
namespace {

constexpr std::int64_t kRowsBetweenLooks = 4096;

// Hashes some of a row's values.
struct Projection {
  Projection(const sql::Columns& all, const sql::Columns& some) : counter(some) {
    for (const sql::Column& column : some) {
      places.push_back(std::ranges::find(all, column.name, &sql::Column::name) - all.begin());
    }
  }

  Tally Hash(sql::Row row) {
    values.clear();
    for (const std::size_t place : places) values.push_back(row[place]);
    return counter.Hash(values);
  }

  Counter counter;
  std::vector<std::size_t> places;
  std::vector<sql::Value> values;
};

}  // namespace

std::optional<sql::Columns> DigestColumns(const sql::Table& table, const Entry& entry) {
  const auto names = sql::SplitNames(entry.columns, ',');
  if (!names) return std::nullopt;
  sql::Columns columns;
  for (const std::string& name : *names) {
    const sql::Column* column = table.Find(name);
    if (column == nullptr || column->generated == sql::Generated::kVirtual) return std::nullopt;
    columns.push_back(*column);
  }
  return columns;
}

Result<std::map<std::int64_t, Tally>> Survey(History& history, std::span<const Entry> entries,
                                             const std::string& condition, std::string_view work) {
  const sql::Table& cold = history.cold();
  const sql::Columns all = StoredColumns(cold, cold);
  Projection whole(all, all);
  std::map<std::string_view, Projection> by_columns;
  std::map<std::int64_t, Projection*> by_batch;
  std::uint64_t expected = 0;
  for (const Entry& entry : entries) {
    auto known = by_columns.find(entry.columns);
    if (known == by_columns.end()) {
      known = by_columns.try_emplace(entry.columns, all, DigestColumns(cold, entry).value_or(all))
                  .first;
    }
    by_batch[entry.number] = &known->second;
    expected += entry.cold.rows;
  }

  std::map<std::int64_t, Tally> tallies;
  std::uint64_t rows = 0;
  const auto visit = [&](sql::Row row) {
    const std::int64_t label = ParseInteger(row.back().value_or("")).value_or(0);
    const std::int64_t batch = label < 0 ? -1 - label : label;
    const auto known = by_batch.find(batch);
    tallies[batch] += (known == by_batch.end() ? whole : *known->second).Hash(row);
    if (++rows % kRowsBetweenLooks != 0) return Status();
    history.site().observer().Progress(work, rows, expected);
    return CheckInterrupt();
  };
  CB_TRY(history.cold_server().ForEach(
      fmt::format("SELECT {}, {} FROM {} WHERE {}", sql::SelectList(all), kBatch,
                  cold.name.Quoted(), condition),
      visit));
  return tallies;
}

Status CountRows(sql::Connection& server, const std::string& source, Counter& counter,
                 const std::function<Status()>& now_and_then) {
  const std::string query =
      fmt::format("SELECT {} FROM {}", sql::SelectList(counter.columns()), source);
  return server.ForEach(query, [&](sql::Row row) -> Status {
    counter.Add(row);
    if (counter.tally().rows % kRowsBetweenLooks != 0) return {};
    CB_TRY(CheckInterrupt());
    return now_and_then ? now_and_then() : Status();
  });
}

}  // namespace coldbase::tiering

#include "tiering/archived_table/table_checksums.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"

namespace coldbase::tiering {
namespace {

constexpr std::int64_t kRowsPerProgressCheck = 4096;

// Hashes a subset of a row's columns.
struct Projection {
  Projection(const sql::Columns& all, const sql::Columns& some) : checksummer(some) {
    for (const sql::Column& column : some) {
      places.push_back(std::ranges::find(all, column.name, &sql::Column::name) - all.begin());
    }
  }

  Checksum Hash(sql::Row row) {
    values.clear();
    for (const std::size_t place : places) values.push_back(row[place]);
    return checksummer.Hash(values);
  }

  Checksummer checksummer;
  std::vector<std::size_t> places;
  std::vector<sql::Value> values;
};

}  // namespace

std::optional<sql::Columns> DigestColumns(const sql::Table& table, const LedgerEntry& entry) {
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

Result<std::map<std::int64_t, Checksum>> ChecksumBatches(ArchivedTable& archived,
                                                         std::span<const LedgerEntry> entries,
                                                         const std::string& condition,
                                                         std::string_view work) {
  const sql::Table& cold = archived.cold();
  const sql::Columns all = StoredColumns(cold, cold);
  Projection whole(all, all);
  std::map<std::string_view, Projection> by_columns;
  std::map<std::int64_t, Projection*> by_batch;
  std::uint64_t expected = 0;
  for (const LedgerEntry& entry : entries) {
    auto known = by_columns.find(entry.columns);
    if (known == by_columns.end()) {
      known = by_columns.try_emplace(entry.columns, all, DigestColumns(cold, entry).value_or(all))
                  .first;
    }
    by_batch[entry.number] = &known->second;
    expected += entry.cold.rows;
  }

  std::map<std::int64_t, Checksum> checksums;
  std::uint64_t rows = 0;
  const auto visit = [&](sql::Row row) {
    const std::int64_t label = ParseInteger(row.back().value_or("")).value_or(0);
    // A row of batch b that is marked for removal carries the number -1 - b.
    const std::int64_t batch = label < 0 ? -1 - label : label;
    const auto known = by_batch.find(batch);
    checksums[batch] += (known == by_batch.end() ? whole : *known->second).Hash(row);
    if (++rows % kRowsPerProgressCheck != 0) return Status();
    archived.servers().observer().Progress(work, rows, expected);
    return CheckInterrupt();
  };
  CB_TRY(archived.cold_server().ForEach(
      fmt::format("SELECT {}, {} FROM {} WHERE {}", sql::SelectList(all), kBatch,
                  cold.name.Quoted(), condition),
      visit));
  return checksums;
}

Status ChecksumRows(sql::Connection& server, const std::string& source, Checksummer& checksummer,
                    const std::function<Status()>& periodically) {
  const std::string query =
      fmt::format("SELECT {} FROM {}", sql::SelectList(checksummer.columns()), source);
  return server.ForEach(query, [&](sql::Row row) -> Status {
    checksummer.Add(row);
    if (checksummer.checksum().rows % kRowsPerProgressCheck != 0) return {};
    CB_TRY(CheckInterrupt());
    return periodically ? periodically() : Status();
  });
}

}  // namespace coldbase::tiering

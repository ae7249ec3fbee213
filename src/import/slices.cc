#include "import/slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/bytes.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace coldbase::imports {
namespace {

using Literals = std::vector<std::string>;
using ColumnType = sql::ResultColumn::Type;

constexpr int kLockTries = 20;
constexpr std::chrono::milliseconds kLockPause(50);

Failure Unsplittable(std::string why) { return Fail(ErrorCode::kUnsupported, std::move(why)); }

// Whether the query's result is certain to be the union of the results of its slices. When in
// doubt, this returns false.
bool IsPlainQuery(const std::string& query) {
  std::string words = " " + Lower(query) + " ";
  std::ranges::replace_if(
      words,
      [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_';
      },
      ' ');
  const auto has = [&](const char* word) { return Contains(words, fmt::format(" {} ", word)); };
  const auto unsplittable_words = {"group",  "distinct", "distinctrow", "limit",     "fetch",
                                   "rownum", "union",    "except",      "intersect", "over",
                                   "or",     "xor",      "count",       "sum",       "min",
                                   "max",    "avg",      "group_concat"};
  const std::size_t mark = query.find(kConditionsMark);
  const std::string before = Lower(Trim(query.substr(0, mark)));
  const std::size_t where = before.rfind("where");
  return std::ranges::none_of(unsplittable_words, has) &&
         std::ranges::none_of(std::array{"||", "@", "--", "#", "/*"},
                              [&](const char* sign) { return Contains(query, sign); }) &&
         mark == query.rfind(kConditionsMark) && where != std::string::npos &&
         !Contains(before.substr(where), " on ") &&
         (before.ends_with("where") || before.ends_with("and")) &&
         std::ranges::count(before, '(') == std::ranges::count(before, ')');
}

Result<Literals> EvenBoundaries(sql::Connection& server, const std::string& extremes,
                                std::size_t slices) {
  CB_ASSIGN(const auto rows, server.Query(extremes));
  if (rows.size() != 1 || rows.front().values().size() != 2)
    return cells::Invalid("--boundary-query must give one row of two values");
  const long double least = std::strtold(rows.front().Text(0).c_str(), nullptr);
  const long double width =
      (std::strtold(rows.front().Text(1).c_str(), nullptr) - least + 1) / slices;
  Literals boundaries;
  for (std::size_t i = 1; i < slices && std::isfinite(width) && width > 0; ++i)
    boundaries.push_back(fmt::format("{:.0f}", std::floor(least + width * i)));
  return boundaries;
}

// Picks boundaries at equal ranks in the server's sort order. That is the only method that works
// for text under a collation.
Result<Literals> RankedBoundaries(sql::Connection& server, const Source& source,
                                  const std::string& name, ColumnType type, std::size_t slices) {
  CB_ASSIGN(const std::int64_t rows,
            server.Number(source.Aggregate(fmt::format("COUNT({})", name))));
  Literals boundaries;
  for (std::size_t i = 1; i < slices; ++i) {
    CB_ASSIGN(const std::string value,
              server.Text(source.Aggregate(
                  name, fmt::format("AND {0} IS NOT NULL ORDER BY {0} LIMIT 1 OFFSET {1}", name,
                                    rows * i / slices))));
    const bool temporal = type == ColumnType::kDate || type == ColumnType::kDateTime;
    // Skip a boundary that may be an invalid date, because comparing with it may give NULL.
    if (value.empty() || (temporal && (value.starts_with("0000") || Contains(value, "-00") ||
                                       value.substr(8, 2) > "28")))
      continue;
    if (temporal) {
      CB_ASSIGN(const bool repeats, IsNearClockChange(server, fmt::format("'{}'", value)));
      if (repeats) continue;
    }
    boundaries.push_back(
        temporal
            ? fmt::format("'{}'", value)
            : fmt::format("{}X'{}'", type == ColumnType::kText ? "_utf8mb4 " : "", Hex(value)));
  }
  return boundaries;
}

// Returns one condition for each slice. A slice takes the values that are at or above its boundary
// and below every later boundary. So the slices are disjoint and complete even if the boundaries
// are not sorted.
std::vector<std::string> ConditionsBetween(const std::string& name, const Literals& boundaries) {
  std::vector<std::string> conditions;
  for (std::size_t slice = 0; slice <= boundaries.size(); ++slice) {
    std::vector<std::string> parts;
    if (slice > 0) parts.push_back(fmt::format("{} >= {}", name, boundaries[slice - 1]));
    for (std::size_t later = slice; later < boundaries.size(); ++later)
      parts.push_back(fmt::format("{} < {}", name, boundaries[later]));
    conditions.push_back(Join(parts, " AND "));
  }
  conditions.front() += fmt::format(" OR {} IS NULL", name);
  return conditions;
}

// Takes a read lock on the source's tables. On MariaDB this polls instead of waiting for the lock,
// because the application's writers would queue behind a waiting request.
Status LockBriefly(sql::Connection& server, const Job& job, const Source& source) {
  std::set<std::string> locks;
  for (const sql::ResultColumn& column : source.columns()) {
    if (!source.is_query()) {
      locks.insert(sql::QuoteName(job.table) + " READ");
    } else if (!column.table.database.empty()) {
      locks.insert(column.table.Quoted() + " READ");
    }
  }
  CB_TRY(server.Run("SET SESSION lock_wait_timeout = 0"));
  Status locked;
  for (int tries = server.is_mariadb() ? kLockTries : 1; tries > 0; --tries) {
    locked = server.Run("LOCK TABLES " + Join(locks, ", "));
    if (!locked.Is(ErrorCode::kLockTimeout)) break;
    CB_TRY(Sleep(kLockPause));
  }
  CB_TRY(server.Run("SET SESSION lock_wait_timeout = DEFAULT"));
  if (locked || locked.Is(ErrorCode::kUnknownOutcome)) return locked;
  return Unsplittable("giving them one snapshot takes LOCK TABLES for an instant: " +
                      locked.error().message);
}

// Without a snapshot, an UPDATE could move a row from a slice not yet read to one that has been.
Status CheckHasSnapshots(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const std::string engine,
            server.Text(fmt::format(
                "SELECT engine FROM information_schema.tables JOIN information_schema.engines "
                "USING (engine) WHERE transactions = 'NO' AND table_schema = _utf8mb4 X'{}' AND "
                "table_name = _utf8mb4 X'{}'",
                Hex(table.database), Hex(table.table))));
  if (engine.empty()) return {};
  return Unsplittable(fmt::format("a table of {} has no snapshots", engine));
}

Status Begin(Slice& slice) {
  return slice.session->Run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
}

Result<Literals> ChooseBoundaries(sql::Connection& server, const Job& job, const Source& source,
                                  const std::string& name, ColumnType type) {
  const std::size_t slices = std::min(job.readers, kMaxReaders);
  const std::string inner = source.NameInAggregate(name);
  switch (type) {
    case ColumnType::kTiny:
    case ColumnType::kInteger:
    case ColumnType::kDecimal:
    case ColumnType::kFloat:
    case ColumnType::kDouble:
      return EvenBoundaries(server,
                            job.boundary_query.empty()
                                ? source.Aggregate(fmt::format("MIN({0}), MAX({0})", inner))
                                : job.boundary_query,
                            slices);
    case ColumnType::kDate:
    case ColumnType::kDateTime:
    case ColumnType::kText:
    case ColumnType::kBytes:
      return RankedBoundaries(server, source, inner, type, slices);
    default:
      return Unsplittable(fmt::format("the type of `{}` has no ranges", name));
  }
}

// Returns kUnsupported, with the reason, if the job cannot be split safely.
Result<std::vector<Slice>> OpenSeveral(sql::Connection& server, const Job& job,
                                       const Source& source) {
  if (job.split_by.empty() && source.primary_key().empty())
    return Unsplittable("there is no --split-by and no primary key");
  if (source.is_query() && !IsPlainQuery(job.query))
    return Unsplittable("slices of this query may not add up to its rows");
  const std::string& name = job.split_by.empty() ? source.primary_key().front() : job.split_by;
  if (source.is_query() && !source.IndexOf(name, ""))
    return Unsplittable(fmt::format("`{}` is not selected", name));
  CB_ASSIGN(const sql::ResultColumn column, source.Find(server, name, "--split-by"));
  if (!IsTableColumn(column)) {
    return Unsplittable(fmt::format("`{}` is not simply a table's column", name));
  }
  CB_TRY(CheckHasSnapshots(server, column.table));
  CB_ASSIGN(Literals boundaries, ChooseBoundaries(server, job, source, name, column.type));
  boundaries.erase(std::unique(boundaries.begin(), boundaries.end()), boundaries.end());
  if (boundaries.empty()) return std::vector<Slice>();

  std::vector<Slice> slices;
  for (std::string& condition : ConditionsBetween(source.NameInCondition(name), boundaries)) {
    CB_ASSIGN(auto session, Connect(job.server));
    slices.push_back({std::move(session), std::move(condition)});
  }
  // Block writers while the sessions take their snapshots. Otherwise an UPDATE between two
  // snapshots could move a row from one slice to another.
  CB_TRY(LockBriefly(server, job, source));
  Status begun;
  for (Slice& slice : slices) {
    if (begun) begun = Begin(slice);
  }
  CB_TRY(server.Run("UNLOCK TABLES"));
  CB_TRY(begun);
  return slices;
}

}  // namespace

Result<std::vector<Slice>> OpenSlices(sql::Connection& server, const Job& job, const Source& source,
                                      const Listener& listener) {
  if (!job.boundary_query.empty())
    listener.note(
        "--boundary-query only balances the readers: rows outside its values are imported too");
  if (job.readers > 1) {
    Result<std::vector<Slice>> several = OpenSeveral(server, job, source);
    if (several.Is(ErrorCode::kUnsupported)) {
      listener.note("reading with one session, not several, because " + several.error().message);
    } else if (!several || !several->empty()) {
      return several;
    }
  }
  std::vector<Slice> slices(1);
  CB_ASSIGN(slices.front().session, Connect(job.server));
  CB_TRY(Begin(slices.front()));
  return slices;
}

}  // namespace coldbase::imports

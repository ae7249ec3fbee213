#include "tiering/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/partitioning.h"
#include "tiering/archived_table/time_column.h"
#include "tiering/cursor.h"
#include "tiering/health.h"
#include "tiering/servers/tier_status.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

using sql::Kind;
using sql::QuoteName;
using Parts = std::vector<sql::KeyPart>;

// If this many rows beyond a page have the same time as its last row, sorting them is costly, and
// the user is advised to add an index.
constexpr std::size_t kManyTies = 200;

bool IsTime(const sql::Column& column) {
  return column.kind == Kind::kDate || column.kind == Kind::kTimestamp;
}

Result<const sql::Column*> ColumnToOrderBy(ArchivedTable& archived, const PageRequest& request) {
  const sql::Table& hot = archived.hot();
  if (!request.time_column.empty()) return hot.Require(request.time_column);
  if (const sql::Column* known = hot.Find(archived.watermark().time_column)) return known;
  if (const auto partitions = Partitions::Of(archived))
    return hot.Find(partitions->scheme.scale().column());
  if (std::ranges::count_if(hot.columns, IsTime) == 1)
    return &*std::ranges::find_if(hot.columns, IsTime);
  return Fail(ErrorCode::kInvalidArgument,
              "which column gives a row's time? name it with --time-column, or give a --config "
              "that has `time_column`");
}

Result<std::string> KeyLiteral(ArchivedTable& archived, const sql::Column& column,
                               const std::string& value) {
  if (IsTime(column)) {
    const std::size_t dot = Contains(value, ":") ? value.rfind('.') : std::string::npos;
    CB_ASSIGN(const Time civil, ParseTime(value.substr(0, dot)));
    if (column.kind == Kind::kDate) return sql::QuoteText(value);
    const std::string fraction = dot == std::string::npos ? "" : value.substr(dot);
    return sql::Literal(column,
                        std::to_string(archived.servers().zone().ToInstant(civil)) + fraction);
  }
  if (column.kind == Kind::kBytes && value.starts_with("0x")) {
    return fmt::format("UNHEX({})", sql::QuoteText(value.substr(2)));
  }
  if (column.kind > Kind::kBit) return sql::QuoteText(value);
  if (sql::IsNumber(value)) return value;
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("{} takes a number, not \"{}\"", QuoteName(column.name), value));
}

// Whether an index with these parts returns the rows in `order` without a sort. It must start with
// the `fixed` columns in any order, and go on with the columns of `order`, all in one direction.
bool IndexServesOrder(const Parts& parts, const Parts& fixed, const Parts& order) {
  const auto has = [](const Parts& some, const sql::KeyPart& part) {
    return std::ranges::count(some, part.column, &sql::KeyPart::column) > 0;
  };
  if (parts.size() < fixed.size() + order.size()) return false;
  const auto sorted = std::span(parts).subspan(fixed.size(), order.size());
  const auto in_step = [&](const sql::KeyPart& part, const sql::KeyPart& wanted) {
    return part.column == wanted.column && part.prefix == 0 &&
           part.descending == sorted.front().descending;
  };
  return std::all_of(parts.begin(), parts.begin() + fixed.size(),
                     [&](const auto& part) { return has(fixed, part); }) &&
         std::ranges::equal(sorted, order, in_step);
}

std::string Display(const sql::Column& column) {
  std::string name = QuoteName(column.name);
  switch (column.kind) {
    case Kind::kText:
    case Kind::kChoice:
      return fmt::format("CONVERT({} USING utf8mb4)", name);
    case Kind::kBytes:
      return fmt::format("CONCAT('0x', HEX({}))", name);
    case Kind::kBit:
    case Kind::kTimestamp:
      return sql::ExactText(column, name);
    default:
      return name;
  }
}

// A literal that sorts as the column does.
std::string Sortable(const sql::Column& column, sql::Value value) {
  std::string literal = sql::Literal(column, value);
  if (!value) return literal;
  if (column.kind == Kind::kText) return fmt::format("{} COLLATE {}", literal, column.collation);
  if (column.kind == Kind::kTime) return fmt::format("CAST({} AS TIME(6))", literal);
  if (column.kind == Kind::kAddress)
    return fmt::format("CAST({} AS {})", literal, column.base_type);
  return literal;
}

class Pager {
 public:
  Pager(ArchivedTable& archived, const PageRequest& request)
      : archived_(archived), servers_(archived.servers()), request_(request) {}

  Result<Page> Read() {
    CB_TRY(Plan());
    // Rows with equal times are ordered by key, and both servers must agree on that order. If the
    // cold server lacks a column's collation, the column is compared as bytes on both.
    sql::Table table = archived_.hot();
    for (sql::Column& column : table.columns) {
      column.compared_as_bytes = column.kind == Kind::kText && column.foreign_collation;
    }
    sql::Order order(table, order_);
    std::optional<Cursor> cursor;
    if (!request_.cursor.empty()) {
      CB_ASSIGN(cursor, Cursor::Decode(request_.cursor, query_id_, order_.size()));
      if (cursor->newer) order = order.Reversed();
      filter_ += " AND " + order.After(cursor->position);
    }
    CB_ASSIGN(const bool tiered, IsTiered(servers_.hot(), request_.table));
    CB_ASSIGN(std::vector<sql::Record> rows,
              tiered ? ReadFromTieredTable(order) : ReadCandidates(order));
    CB_ASSIGN(rows, MergeCandidates(order, rows));
    const bool more = rows.size() > request_.limit;
    if (more) rows.pop_back();
    const bool newer = cursor && cursor->newer;
    if (newer) std::ranges::reverse(rows);

    Page page{.columns = shown_};
    if (rows.empty()) return page;
    const auto at = [&](const sql::Record& row, bool towards_newer) {
      return Cursor{towards_newer,
                    sql::Record(std::span<const sql::Value>(row.values()).first(order_.size()))}
          .Encode(query_id_);
    };
    if (newer || more) page.next = at(rows.back(), false);
    if (newer ? more : cursor.has_value()) page.previous = at(rows.front(), true);
    for (const sql::Record& row : rows) page.rows.push_back(ForDisplay(row));
    return page;
  }

 private:
  Status Plan() {
    const sql::Table& hot = archived_.hot();
    if (hot.key() == nullptr) {
      return Fail(ErrorCode::kUnsupported,
                  "rows with one time have no order without a primary key; add one");
    }
    for (const auto& [name, value] : request_.key) {
      CB_ASSIGN(const sql::Column* column, hot.Require(name));
      CB_ASSIGN(const std::string literal, KeyLiteral(archived_, *column, value));
      filter_ += fmt::format(" AND {} = {}", QuoteName(column->name), literal);
      fixed_.push_back({column->name});
    }
    CB_ASSIGN(const sql::Column* time, ColumnToOrderBy(archived_, request_));
    order_.push_back({time->name, 0, true});
    for (const sql::KeyPart& part : hot.key()->parts) {
      const bool fixed = std::ranges::count(fixed_, part.column, &sql::KeyPart::column) > 0;
      if (part.column != time->name && !fixed) order_.push_back({part.column, 0, true});
    }
    std::erase_if(fixed_, [&](const sql::KeyPart& part) { return part.column == time->name; });
    query_id_ = hot.name.Quoted() + filter_ + sql::FormatKeyParts(order_);
    for (const auto& [bound, comparison] :
         {std::pair(request_.from, ">="), std::pair(request_.to, "<")}) {
      if (!bound) continue;
      CB_ASSIGN(const TimeColumn column, TimeColumn::Of(archived_, time->name));
      filter_ +=
          fmt::format(" AND {} {} {}", QuoteName(time->name), comparison, column.LiteralAt(*bound));
    }
    return {};
  }

  // Returns the table with a FORCE INDEX for an index that has this order, or an empty string if
  // there is none.
  std::string ByIndex(const sql::Table& table, const Parts& order) const {
    for (const sql::Index& index : table.indexes) {
      if (IndexServesOrder(index.parts, fixed_, order)) {
        return fmt::format("{} FORCE INDEX ({})", table.name.Quoted(), QuoteName(index.name));
      }
    }
    return "";
  }

  void NoteMissingIndex(const sql::Table& table) {
    if (table.name == archived_.names().stage) return;
    Parts wanted = fixed_;
    for (const sql::KeyPart& part : order_) wanted.push_back({part.column});
    servers_.observer().Note(fmt::format(
        "an index is missing, so every page sorts; add it with: ALTER TABLE {} ADD INDEX {}",
        table.name.Quoted(), sql::FormatKeyParts(wanted)));
  }

  // Returns the SQL that follows FROM. If the best index is ordered by time alone, this first finds
  // the last time on the page, so that only the rows up to that time need sorting.
  Result<std::string> Source(sql::Connection& server, const sql::Table& table,
                             const std::string& condition, const sql::Order& order) {
    const std::string where = " WHERE " + condition + filter_;
    const std::string exact = ByIndex(table, order_);
    if (!exact.empty() && std::ranges::none_of(order.columns(), &sql::Column::compared_as_bytes))
      return exact + where;
    const std::string time_indexed = ByIndex(table, {order_.front()});
    if (time_indexed.empty()) {
      NoteMissingIndex(table);
      return table.name.Quoted() + where;
    }
    const sql::Order by_time = order.Leading();
    const std::string times =
        fmt::format("SELECT {} FROM {}{}", sql::SelectList(by_time.columns()), time_indexed, where);
    CB_ASSIGN(const auto last, server.Query(fmt::format("{} {} LIMIT 1 OFFSET {}", times,
                                                        by_time.OrderBy(), request_.limit)));
    if (last.empty()) return time_indexed + where;
    const std::string through = " AND " + by_time.Through(last.front());
    CB_ASSIGN(const auto ties, server.Query(fmt::format("{}{} LIMIT 1 OFFSET {}", times, through,
                                                        request_.limit + kManyTies)));
    if (!ties.empty() && exact.empty()) NoteMissingIndex(table);
    return time_indexed + where + through;
  }

  Status ReadFromTable(sql::Connection& server, const sql::Table& table,
                       const std::string& condition, const sql::Order& order,
                       std::vector<sql::Record>& rows) {
    CB_ASSIGN(const std::string source, Source(server, table, condition, order));
    CB_ASSIGN(const auto found,
              server.Query(fmt::format(
                  "SELECT {}, {} FROM {} {} LIMIT {}", sql::SelectList(order.columns()),
                  Join(shown_, ", ", Display), source, order.OrderBy(), request_.limit + 1)));
    rows.insert(rows.end(), found.begin(), found.end());
    return {};
  }

  Result<std::vector<sql::Record>> ReadFromTieredTable(const sql::Order& order) {
    CB_TRY(CheckHasNoArchive(servers_.hot(), request_.table));
    sql::Transaction transaction(servers_.hot());
    CB_TRY(transaction.BeginRepeatableRead());
    shown_ = ShownColumns(archived_.hot(), archived_.hot());
    std::vector<sql::Record> rows;
    CB_TRY(ReadFromTable(servers_.hot(), archived_.hot(), "TRUE", order, rows));
    return rows;
  }

  // Reads up to a page of rows from each of the hot, staging and cold tables, in one hot
  // transaction. Opening the hot table first takes a metadata lock, which keeps a partition from
  // leaving it. Reading the watermark takes another, which blocks the snapshot barrier, so no
  // visible cold row is deleted before it has been read.
  Result<std::vector<sql::Record>> ReadCandidates(const sql::Order& order) {
    sql::Connection& hot = servers_.hot();
    const ArchiveNames& names = archived_.names();
    sql::Transaction transaction(hot);
    CB_TRY(transaction.BeginRepeatableRead());
    CB_TRY(hot.Run("SELECT 1 FROM " + names.hot.Quoted() + " LIMIT 0"));
    CB_TRY(archived_.ReadWatermark());
    // Without a watermark, normally no row has moved. The cold side is still opened if there is
    // one, so that a cold table whose watermark was lost is reported and not silently left out.
    if (archived_.has_watermark() || servers_.two_servers() || HasEngine(hot) == true)
      CB_TRY(archived_.OpenCold());
    shown_ =
        ShownColumns(archived_.hot(), archived_.has_cold() ? archived_.cold() : archived_.hot());

    std::vector<sql::Record> rows;
    CB_TRY(ReadFromTable(hot, archived_.hot(), "TRUE", order, rows));
    if (!archived_.has_cold()) return rows;
    // The user could not tell that a page lacks rows, so missing cold rows are an error.
    CB_ASSIGN(const std::int64_t moved_rows, archived_.ledger().Total("SUM(cold_rows)"));
    CB_TRY(CheckNoRowsMissing(names.hot, archived_.cold_server(), names.cold, moved_rows));
    CB_TRY(CheckNoneTakenByOwner(moved_rows));
    CB_ASSIGN(const auto moving, archived_.ledger().Select(fmt::format(
                                     "entry > {} AND state = 'open' AND kind = 'partition'",
                                     archived_.watermark().last_batch)));
    if (!moving.empty()) {
      const Result<sql::Table> stage = sql::Describe(hot, names.stage);
      if (stage) CB_TRY(ReadFromTable(hot, *stage, "TRUE", order, rows));
      if (!stage && !stage.Is(ErrorCode::kNoSuchTable)) return Fail(stage.error());
    }
    CB_TRY(ReadFromTable(archived_.cold_server(), archived_.cold(),
                         archived_.watermark().VisibleRows(), order, rows));
    return rows;
  }

  // This server may be a copy of the owner. The owner may since have removed some cold rows and
  // archived others, so that the total count still looks right. So on a server that is behind, the
  // rows that its own watermark makes visible are counted.
  Status CheckNoneTakenByOwner(std::int64_t moved_rows) {
    const ArchiveNames& names = archived_.names();
    const Watermark& watermark = archived_.watermark();
    const Result<Ownership> ownership = Ownership::Load(servers_, names, watermark.archive_id);
    // An account that only reads pages may have no right to that record.
    if (ownership.Is(ErrorCode::kRefused)) return {};
    if (!ownership) return Fail(ownership.error());
    CB_ASSIGN(const bool behind, ownership->IsBehind(watermark));
    if (!behind) return {};
    CB_ASSIGN(const std::int64_t rows, archived_.cold_server().Number(fmt::format(
                                           "SELECT COUNT(*) FROM {} WHERE {}", names.cold.Quoted(),
                                           watermark.VisibleRows())));
    if (rows >= moved_rows) return {};
    return Fail(ErrorCode::kCorrupt,
                fmt::format("cold rows are missing: {} were restored or expired by a move that "
                            "this server does not know; {}",
                            moved_rows - rows, TakeoverAdvice(names)));
  }

  // The hot server sorts the few candidates, because it alone knows their collations.
  Result<std::vector<sql::Record>> MergeCandidates(const sql::Order& order,
                                                   const std::vector<sql::Record>& rows) {
    if (rows.empty()) return rows;
    std::vector<std::string> selects;
    for (const sql::Record& row : rows) {
      std::string& select = selects.emplace_back("SELECT ");
      for (std::size_t i = 0; i < order_.size(); ++i) {
        const sql::Column& column = order.columns()[i];
        select += Sortable(column, row[i]) +
                  (selects.size() == 1 ? " AS " + QuoteName(column.name) : "") + ", ";
      }
      select += std::to_string(selects.size() - 1);
    }
    CB_ASSIGN(const auto sorted,
              servers_.hot().Query(fmt::format("{} {} LIMIT {}", Join(selects, " UNION ALL "),
                                               order.OrderBy(), request_.limit + 1)));
    std::vector<sql::Record> merged;
    merged.reserve(sorted.size());
    for (const sql::Record& place : sorted) merged.push_back(rows.at(place.Number(order_.size())));
    return merged;
  }

  sql::Record ForDisplay(const sql::Record& row) const {
    std::vector<sql::Value> values = row.values();
    values.erase(values.begin(), values.begin() + order_.size());
    std::vector<std::string> times(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (shown_[i].kind != Kind::kTimestamp || !values[i]) continue;
      const TimeKey instant = TimeKeyOf(shown_[i], values[i]).value_or(0);
      times[i] = instant == 0 ? "0000-00-00" : ShowTime(servers_.zone().ToCivil(instant));
      if (!Contains(times[i], ":")) times[i] += " 00:00:00";
      times[i] += values[i]->substr(std::min(values[i]->find('.'), values[i]->size()));
      values[i] = times[i];
    }
    return {values};
  }

  ArchivedTable& archived_;
  Servers& servers_;
  const PageRequest& request_;
  Parts fixed_;
  Parts order_;
  std::string filter_;  // SQL terms, each preceded by " AND ".
  std::string query_id_;
  sql::Columns shown_;
};

}  // namespace

Result<Page> ReadPage(Servers& servers, const PageRequest& request) {
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, request.table, /*to_change=*/false));
  // A move can rebuild a table just after the snapshot is taken, as the snapshot barrier does. The
  // read then fails, and is retried with a new snapshot.
  for (int retry = 0;; ++retry) {
    Result<Page> page = Pager(*archived, request).Read();
    const bool overtaken = page.Is(ErrorCode::kTableChanged) || page.Is(ErrorCode::kLockTimeout);
    if (!overtaken || retry == servers.limits().lock_retries) return page;
  }
}

}  // namespace coldbase::tiering

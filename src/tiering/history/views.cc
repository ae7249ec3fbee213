#include "tiering/history/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"

namespace coldbase::tiering {
namespace {

std::string About(const sql::TableName& name) {
  return fmt::format("table_schema = {} AND table_name = {}", sql::QuoteText(name.database),
                     sql::QuoteText(name.table));
}

// Empty for a view that is missing, or names something that is.
Result<std::vector<std::string>> ColumnsOf(sql::Connection& hot, const sql::TableName& view) {
  return hot.Texts(
      fmt::format("SELECT column_name FROM information_schema.columns WHERE {} "
                  "ORDER BY ordinal_position",
                  About(view)));
}

// Each of ours mentions a name that nobody else's would.
Status CheckOursOrMissing(History& history, const sql::TableName& view) {
  const Names& names = history.names();
  const std::string_view mark = view == names.all           ? "coldbase_arm"
                                : view == names.moving_rows ? "coldbase_moving"
                                                            : kBatch;
  sql::Connection& hot = history.site().hot();
  CB_ASSIGN(const bool exists, sql::Exists(hot, view));
  CB_ASSIGN(const std::string definition,
            hot.Text("SELECT view_definition FROM information_schema.views WHERE " + About(view)));
  if (!exists || Contains(definition, mark)) return {};
  return Fail(
      ErrorCode::kAlreadyExists,
      fmt::format("{} is not Coldbase's view, or this account lacks SHOW VIEW; rename it, "
                  "so that the next run can make the view with the cold rows, or grant that",
                  view.Shown()));
}

Status Replace(History& history, const sql::TableName& view, const std::string& query) {
  CB_TRY(CheckOursOrMissing(history, view));
  return RunDdl(history.site(), history.site().hot(), view,
                fmt::format("CREATE OR REPLACE VIEW {} AS {}", view.Quoted(), query));
}

// The server cannot unite a VECTOR with the cold table's BLOB.
std::string InUnion(const sql::Column& column) {
  const std::string name = sql::QuoteName(column.name);
  return column.base_type == "vector" ? fmt::format("CAST({0} AS BINARY) AS {0}", name) : name;
}

}  // namespace

Status ShowStage(History& history, std::optional<std::int64_t> batch) {
  if (history.site().two_servers()) return {};
  const Names& names = history.names();
  // The columns stay those of the other arms, as far as the hot table still has them.
  CB_ASSIGN(const auto names_shown, ColumnsOf(history.site().hot(), names.cold_rows));
  sql::Columns columns;
  for (const std::string& name : names_shown) {
    if (const sql::Column* column = history.hot().Find(name)) columns.push_back(*column);
  }
  if (columns.empty()) columns = ShownColumns(history.hot(), history.hot());
  // A snapshot from before the gate had its row must see the staged rows, hence NOT EXISTS.
  const std::string source =
      batch ? fmt::format(
                  "{} coldbase_moving WHERE NOT EXISTS (SELECT 1 FROM {} g WHERE g.id = 1 "
                  "AND g.last_batch >= {})",
                  names.stage.Quoted(), names.gate.Quoted(), *batch)
            : names.hot.Quoted() + " coldbase_moving WHERE FALSE";
  return Replace(history, names.moving_rows,
                 fmt::format("SELECT {} FROM {}", sql::NameList(columns), source));
}

Status EnsureViews(History& history) {
  Site& site = history.site();
  const Names& names = history.names();
  if (site.two_servers()) return {};
  // A view that somebody has redefined can have the right columns, and still leave out rows.
  for (const sql::TableName& view : {names.all, names.cold_rows, names.moving_rows})
    CB_TRY(CheckOursOrMissing(history, view));
  CB_ASSIGN(const auto shown, ColumnsOf(site.hot(), names.all));
  const sql::Columns wanted = ShownColumns(history.hot(), history.hot());
  if (std::ranges::equal(shown, wanted, {}, {}, &sql::Column::name)) return {};

  const std::string text =
      fmt::format("{} view {}", shown.empty() ? "create" : "renew", names.all.Shown());
  return site.Do({"create_view", names.all.Shown(), text}, [&]() -> Status {
    // Entries move within that index, where a scan without a snapshot could miss them.
    const std::string hint =
        HasBatchIndex(history.cold()) ? fmt::format(" IGNORE INDEX ({})", kBatch) : "";
    // The gate is read first, which takes InnoDB's snapshot before the cold table is looked at.
    CB_TRY(Replace(
        history, names.cold_rows,
        fmt::format(
            "SELECT {} FROM {} g STRAIGHT_JOIN {} c{} WHERE g.id = 1 AND c.{} + 0 "
            "BETWEEN g.first_batch AND g.last_batch",
            Join(wanted, ", ", [](const auto& one) { return "c." + sql::QuoteName(one.name); }),
            names.gate.Quoted(), names.cold.Quoted(), hint, kBatch)));
    CB_TRY(ShowStage(history, std::nullopt));
    const auto arm = [&](const sql::TableName& table) {
      return fmt::format("SELECT {} FROM {} coldbase_arm", Join(wanted, ",", InUnion),
                         table.Quoted());
    };
    return Replace(
        history, names.all,
        Join(std::array{names.hot, names.moving_rows, names.cold_rows}, " UNION ALL ", arm));
  });
}

}  // namespace coldbase::tiering

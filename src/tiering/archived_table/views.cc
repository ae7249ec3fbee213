#include "tiering/archived_table/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kTableAccessDenied = 1142;
constexpr unsigned kViewHidden = 1345;
constexpr unsigned kNotAView = 1347;

// The table's alias in the views of a tiered table.
constexpr std::string_view kTieredAlias = "coldbase_both_tiers";

std::string MatchesTable(const sql::TableName& name) {
  return fmt::format("table_schema = {} AND table_name = {}", sql::QuoteText(name.database),
                     sql::QuoteText(name.table));
}

// Returns no columns if the view is missing, or refers to a table or column that is missing.
Result<std::vector<std::string>> ColumnsOf(sql::Connection& hot, const sql::TableName& view) {
  return hot.Texts(
      fmt::format("SELECT column_name FROM information_schema.columns WHERE {} "
                  "ORDER BY ordinal_position",
                  MatchesTable(view)));
}

// Returns an empty text for a table, a missing view, or one whose definition the account may not
// see. information_schema shows the definition to the view's definer. But if an account has SELECT
// on
// *.*, it overlooks the account's SHOW VIEW on the database, which SHOW CREATE VIEW does not.
Result<std::string> ViewDefinition(sql::Connection& hot, const sql::TableName& view) {
  CB_ASSIGN(
      std::string listed,
      hot.Text("SELECT view_definition FROM information_schema.views WHERE " + MatchesTable(view)));
  if (!listed.empty()) return listed;
  const auto shown = hot.Query("SHOW CREATE VIEW " + view.Quoted());
  if (shown) return shown->at(0).Text(1);
  const unsigned error = hot.error_number();
  if (error == kTableAccessDenied || error == kViewHidden || error == kNotAView ||
      shown.Is(ErrorCode::kNoSuchTable))
    return "";
  return Fail(shown.error());
}

// Refuses if the name is taken by something other than Coldbase's view. Each of Coldbase's views is
// recognized by an identifier in its definition that no user would choose.
Status CheckOursOrMissing(sql::Connection& hot, const ArchiveNames& names,
                          const sql::TableName& view) {
  const std::string_view mark = view == names.all           ? "coldbase_arm"
                                : view == names.moving_rows ? "coldbase_moving"
                                                            : kBatch;
  CB_ASSIGN(const bool exists, sql::Exists(hot, view));
  if (!exists) return {};
  CB_ASSIGN(const std::string definition, ViewDefinition(hot, view));
  if (Contains(definition, mark) || Contains(definition, kTieredAlias)) return {};
  return Fail(
      ErrorCode::kAlreadyExists,
      fmt::format("{} is not Coldbase's view, or this account lacks SHOW VIEW; rename it, "
                  "so that the next run can make the view with the cold rows, or grant that",
                  view.Shown()));
}

Status ReplaceView(Servers& servers, const ArchiveNames& names, const sql::TableName& view,
                   const std::string& query) {
  CB_TRY(CheckOursOrMissing(servers.hot(), names, view));
  return RunDdl(servers, servers.hot(), view,
                fmt::format("CREATE OR REPLACE VIEW {} AS {}", view.Quoted(), query));
}

// The cold table stores a VECTOR as a BLOB, and UNION cannot mix the two types.
std::string InUnion(const sql::Column& column) {
  const std::string name = sql::QuoteName(column.name);
  return column.base_type == "vector" ? fmt::format("CAST({0} AS BINARY) AS {0}", name) : name;
}

Status ShowColdRows(ArchivedTable& archived) {
  const ArchiveNames& names = archived.names();
  const auto of_cold_table = [](const sql::Column& one) { return "c." + sql::QuoteName(one.name); };
  // Marking a row for removal changes its batch, which moves its entry in the batch index. The cold
  // table has no snapshots, so a concurrent scan of that index could miss the row.
  const std::string hint =
      HasBatchIndex(archived.cold()) ? fmt::format(" IGNORE INDEX ({})", kBatch) : "";
  // STRAIGHT_JOIN reads the watermark first, which takes InnoDB's snapshot before the cold table is
  // read. The cold table then has every batch that the snapshot's watermark makes visible.
  return ReplaceView(
      archived.servers(), names, names.cold_rows,
      fmt::format("SELECT {} FROM {} g STRAIGHT_JOIN {} c{} WHERE g.id = 1 AND c.{} + 0 "
                  "BETWEEN g.first_batch AND g.last_batch",
                  Join(ShownColumns(archived.hot(), archived.hot()), ", ", of_cold_table),
                  names.watermark.Quoted(), names.cold.Quoted(), hint, kBatch));
}

}  // namespace

Status ShowStage(ArchivedTable& archived, std::optional<std::int64_t> batch) {
  if (archived.servers().two_servers()) return {};
  const ArchiveNames& names = archived.names();
  // The columns must match the other two branches of `t_all`, so they are taken from `t_cold_rows`,
  // less any that the hot table has lost.
  CB_ASSIGN(const auto names_shown, ColumnsOf(archived.servers().hot(), names.cold_rows));
  sql::Columns columns;
  for (const std::string& name : names_shown) {
    if (const sql::Column* column = archived.hot().Find(name)) columns.push_back(*column);
  }
  if (columns.empty()) columns = ShownColumns(archived.hot(), archived.hot());
  // A snapshot that is older than the watermark's row finds no such row, and must still see the
  // staged rows. NOT EXISTS is true in that case, whereas a join would return nothing.
  const std::string source =
      batch ? fmt::format(
                  "{} coldbase_moving WHERE NOT EXISTS (SELECT 1 FROM {} g WHERE g.id = 1 "
                  "AND g.last_batch >= {})",
                  names.stage.Quoted(), names.watermark.Quoted(), *batch)
            : names.hot.Quoted() + " coldbase_moving WHERE FALSE";
  return ReplaceView(archived.servers(), names, names.moving_rows,
                     fmt::format("SELECT {} FROM {}", sql::NameList(columns), source));
}

Status CheckViewsAreOurs(ArchivedTable& archived) {
  const ArchiveNames& names = archived.names();
  for (const sql::TableName& view : {names.all, names.cold_rows, names.moving_rows})
    CB_TRY(CheckOursOrMissing(archived.servers().hot(), names, view));
  return {};
}

// `t_all` comes last, so that it shows whether all three have been replaced.
Status PointViewsAtTieredTable(Servers& servers, const sql::Table& table) {
  const ArchiveNames names(table.name);
  const std::string all =
      fmt::format("SELECT {} FROM {} {}", sql::NameList(ShownColumns(table, table)),
                  table.name.Quoted(), kTieredAlias);
  CB_TRY(ReplaceView(servers, names, names.cold_rows, all + " WHERE FALSE"));
  CB_TRY(ReplaceView(servers, names, names.moving_rows, all + " WHERE FALSE"));
  return ReplaceView(servers, names, names.all, all);
}

Status RenewViewsOfTieredTable(Servers& servers, const sql::Table& table) {
  const sql::TableName view = ArchiveNames(table.name).all;
  CB_ASSIGN(const std::string definition, ViewDefinition(servers.hot(), view));
  if (!Contains(definition, kTieredAlias)) return {};
  CB_ASSIGN(const auto shown, ColumnsOf(servers.hot(), view));
  if (std::ranges::equal(shown, ShownColumns(table, table), {}, {}, &sql::Column::name)) return {};
  return servers.RunStep({"create_view", view.Shown(), "renew view " + view.Shown()},
                         [&] { return PointViewsAtTieredTable(servers, table); });
}

Status EnsureViews(ArchivedTable& archived) {
  Servers& servers = archived.servers();
  const ArchiveNames& names = archived.names();
  if (servers.two_servers()) return {};
  // A view that somebody has redefined can have the right columns, and still leave out rows.
  CB_TRY(CheckViewsAreOurs(archived));
  CB_ASSIGN(const auto shown, ColumnsOf(servers.hot(), names.all));
  const sql::Columns wanted = ShownColumns(archived.hot(), archived.hot());
  // If the table was tiered once, its views show no cold table.
  CB_ASSIGN(const std::string definition, ViewDefinition(servers.hot(), names.all));
  if (std::ranges::equal(shown, wanted, {}, {}, &sql::Column::name) &&
      !Contains(definition, kTieredAlias))
    return {};

  const std::string text =
      fmt::format("{} view {}", shown.empty() ? "create" : "renew", names.all.Shown());
  return servers.RunStep({"create_view", names.all.Shown(), text}, [&]() -> Status {
    CB_TRY(ShowColdRows(archived));
    CB_TRY(ShowStage(archived, std::nullopt));
    const auto arm = [&](const sql::TableName& table) {
      return fmt::format("SELECT {} FROM {} coldbase_arm", Join(wanted, ",", InUnion),
                         table.Quoted());
    };
    return ReplaceView(
        servers, names, names.all,
        Join(std::array{names.hot, names.moving_rows, names.cold_rows}, " UNION ALL ", arm));
  });
}

}  // namespace coldbase::tiering

#include "tiering/tiered/expired_copy.h"

#include <fmt/core.h>

#include <string_view>

#include "base/text.h"
#include "sql_client/schema.h"
#include "sql_client/values.h"
#include "tiering/archived_table/names.h"
#include "tiering/archived_table/set_aside.h"

namespace coldbase::tiering {

sql::TableName NameOfExpiredCopy(const sql::TableName& table, Time cutoff) {
  const Fields day = FieldsOf(cutoff);
  return ArchiveNames(table).RetentionTable((day.year * 100 + day.month) * 100 + day.day);
}

// The copy that a cold table keeps is replicated. Its name ends in the number of a ledger entry,
// which is far smaller than a date.
bool IsNameOfExpiredCopy(const sql::TableName& name) {
  constexpr std::string_view kInfix = "_cold_removed_";
  const std::size_t infix = name.table.rfind(kInfix);
  if (infix == std::string::npos) return false;
  const std::string day = name.table.substr(infix + kInfix.size());
  return day.size() == std::string_view("YYYYMMDD").size() && ParseInteger(day).has_value();
}

Result<bool> IsExpiredCopy(sql::Connection& server, const sql::TableName& name) {
  if (IsNameOfExpiredCopy(name)) return true;
  return server.HasRows(
      fmt::format("SELECT 1 FROM information_schema.columns WHERE table_schema = {} AND table_name "
                  "= {} AND column_name = '{}' AND extra LIKE '%INVISIBLE%'",
                  sql::QuoteText(name.database), sql::QuoteText(name.table), kRowNumber));
}

Result<std::string> HowToPutRowsBack(sql::Connection& server, const sql::TableName& name,
                                     const sql::TableName& source) {
  CB_ASSIGN(sql::Table table, sql::Describe(server, name));
  std::erase_if(table.columns,
                [](const sql::Column& column) { return column.generated != sql::Generated::kNo; });
  CB_ASSIGN(const bool undropped, sql::Exists(server, source));
  if (undropped) {
    CB_ASSIGN(const sql::Table copy, sql::Describe(server, source));
    std::erase_if(table.columns,
                  [&](const sql::Column& column) { return copy.Find(column.name) == nullptr; });
  }
  CB_ASSIGN(const bool logs, server.Number("SELECT @@log_bin"));
  CB_ASSIGN(const bool local, IsExpiredCopy(server, source));
  return fmt::format(
      "correct the policy if they have expired, and when they are back, remove the copy with "
      "\"{4}DROP TABLE {2}\"; to put them back, run: {3}INSERT INTO {0} ({1}) SELECT {1} FROM {2}",
      name.Quoted(), sql::NameList(table.columns), source.Quoted(),
      logs ? "SET STATEMENT binlog_format = ROW FOR " : "",
      logs && local ? "SET STATEMENT sql_log_bin = 0 FOR " : "");
}

}  // namespace coldbase::tiering

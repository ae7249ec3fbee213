#include "sql_client/encryption.h"

#include <fmt/core.h>
#include <mysqld_error.h>

namespace coldbase::sql {
namespace {

// The name of the first table for which `condition` holds, as a row of information_schema.tables.
// With `table`, no other is considered. Empty if there is none.
Result<std::string> FindTable(Connection& server, const std::optional<TableName>& table,
                              std::string_view condition) {
  const std::string scope =
      table ? fmt::format("table_schema = {} AND table_name = {}", QuoteText(table->database),
                          QuoteText(table->table))
            : "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')";
  return server.Text(fmt::format(
      "SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables WHERE {} AND {} "
      "LIMIT 1",
      scope, condition));
}

Result<bool> IsOn(Connection& server, std::string_view variable) {
  CB_ASSIGN(const auto records,
            server.Query(fmt::format("SHOW VARIABLES WHERE variable_name = '{}'", variable)));
  return !records.empty() && records.front().Text(1) != "OFF";
}

Result<std::string> EvidenceOnMySql(Connection& server, const std::optional<TableName>& table) {
  CB_ASSIGN(const std::string marked,
            FindTable(server, table, "create_options RLIKE 'ENCRYPTION=.[Yy]'"));
  if (!marked.empty()) return marked + " has ENCRYPTION='Y'";
  CB_ASSIGN(const bool by_default, IsOn(server, "default_table_encryption"));
  return by_default ? "the server has default_table_encryption on" : "";
}

// A table stays encrypted after innodb_encrypt_tables is turned off, until InnoDB rewrites it. A
// single partition can also be encrypted. Only the list of tablespaces reveals these two cases.
Result<std::string> EvidenceInTablespaces(Connection& server,
                                          const std::optional<TableName>& table) {
  const std::string scope =
      table ? fmt::format(
                  "CAST(SUBSTRING_INDEX(t.name, '#', 1) AS BINARY) = CONCAT(CAST(CONVERT({} USING "
                  "filename) AS BINARY), '/', CAST(CONVERT({} USING filename) AS BINARY))",
                  QuoteText(table->database), QuoteText(table->table))
            : "t.name NOT LIKE 'mysql/%' AND t.name LIKE '%/%'";
  Result<std::string> found = server.Text(
      fmt::format("SELECT t.name FROM information_schema.innodb_sys_tables t JOIN "
                  "information_schema.innodb_tablespaces_encryption e USING (space) WHERE "
                  "e.encryption_scheme <> 0 AND {} LIMIT 1",
                  scope));
  if (!found && server.error_number() == ER_SPECIFIC_ACCESS_DENIED_ERROR) {
    return "the server has encryption keys, and only an account with PROCESS can see which tables "
           "use them";
  }
  if (!found || found->empty()) return found;
  return "the tablespace of " + *found + " is encrypted";
}

Result<std::string> EvidenceOnMariaDb(Connection& server, const std::optional<TableName>& table) {
  CB_ASSIGN(const bool has_keys,
            server.HasRows("SELECT 1 FROM information_schema.plugins WHERE plugin_type = "
                           "'ENCRYPTION' AND plugin_status = 'ACTIVE'"));
  if (!has_keys) return "";
  CB_ASSIGN(const std::string marked,
            FindTable(server, table, "LOWER(create_options) RLIKE 'encrypted.?=.?yes'"));
  if (!marked.empty()) return marked + " has ENCRYPTED=YES";
  // Aria encrypts a table if aria_encrypt_tables was on when the table was created, and nothing
  // reports that. So assume that the table is encrypted.
  CB_ASSIGN(const std::string aria,
            FindTable(server, table, "engine = 'Aria' AND row_format = 'Page'"));
  if (!aria.empty()) return aria + " is an Aria table on a server that has encryption keys";

  CB_ASSIGN(std::string innodb, FindTable(server, table, "engine = 'InnoDB'"));
  if (innodb.empty()) return innodb;
  CB_ASSIGN(const bool by_default, IsOn(server, "innodb_encrypt_tables"));
  CB_ASSIGN(innodb, FindTable(server, table,
                              "engine = 'InnoDB' AND LOWER(create_options) NOT RLIKE "
                              "'encrypted.?=.?no'"));
  if (by_default && !innodb.empty()) return "the server has innodb_encrypt_tables on";
  return EvidenceInTablespaces(server, table);
}

}  // namespace

Result<std::string> EvidenceOfEncryption(Connection& server,
                                         const std::optional<TableName>& table) {
  return server.is_mariadb() ? EvidenceOnMariaDb(server, table) : EvidenceOnMySql(server, table);
}

}  // namespace coldbase::sql

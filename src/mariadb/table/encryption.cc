#include "mariadb/table/encryption.h"

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/text.h"
#include "mariadb/local_session.h"
#include "mariadb/table/table_name.h"
#include "mariadb/variables.h"

namespace coldbase::mariadb {
namespace {

// The value of InnoDB's option ENCRYPTED, in lower case, or empty. An HBASE table can have it,
// because ALTER TABLE silently keeps the old engine's options.
std::string EncryptedOption(const TABLE& table) {
  std::string value;
  for (const auto* option = table.s->option_list; option != nullptr; option = option->next) {
    if (option->value.str != nullptr && SameIgnoringCase(option->name.str, "ENCRYPTED"))
      value = Lower(option->value.str);
  }
  return value;
}

// Returns false also if the variable does not exist, because its engine is not loaded.
bool IsOn(THD* thd, const char* name) {
  // Despite its name, the last argument keeps an unknown variable from raising an error.
  sys_var* const variable = find_sys_var(thd, name, 0, true);
  if (variable == nullptr) return false;
  String buffer;
  const String* const value = variable->val_str(&buffer, thd, OPT_GLOBAL, &null_clex_str);
  return value != nullptr && std::string_view(value->ptr(), value->length()) != "OFF";
}

// Whether a key management plugin is loaded. This does not query information_schema.plugins, which
// would need a temporary file on a disk that may be full.
bool HasKeyPlugin(THD* thd) {
  const auto any = [](THD* /*thd*/, plugin_ref /*plugin*/, void* /*state*/) -> my_bool {
    return 1;
  };
  return plugin_foreach(thd, any, MariaDB_ENCRYPTION_PLUGIN, nullptr);
}

// Says why the table that is being altered may be encrypted, or returns nothing. The server's
// variables cannot tell, because a table stays encrypted after they are turned off.
Result<std::string> EvidenceInOldTable(const TABLE& old, std::string_view engine) {
  const bool aria = engine == "Aria" && old.file->get_row_type() == ROW_TYPE_PAGE;
  if (!aria && engine != "InnoDB") return "";
  if (!HasKeyPlugin(old.in_use)) return "";
  if (aria) return "Aria may have encrypted this table";
  CB_ASSIGN(const bool encrypted,
            RunLocally(fmt::format(
                "SELECT 1 FROM information_schema.innodb_sys_tables t JOIN "
                "information_schema.innodb_tablespaces_encryption e USING (space) WHERE "
                "e.encryption_scheme <> 0 AND SUBSTRING_INDEX(t.name, '#', 1) = X'{}'",
                Hex(StoredName(old.s->db.str, old.s->table_name.str)))));
  return encrypted ? "this table is encrypted" : "";
}

// Says why the rows of this new table should be encrypted, or returns nothing.
Result<std::string> EvidenceOfEncryption(THD* thd, const TABLE& table) {
  const std::string option = EncryptedOption(table);
  if (option == "yes") return "the table has ENCRYPTED=YES";
  const LEX& statement = *thd->lex;
  if (statement.sql_command == SQLCOM_ALTER_TABLE) {
    const TABLE* const old = statement.query_tables->table;
    if (old == nullptr) return "";
    const std::string_view engine = hton_name(old->file->partition_ht())->str;
    // The rows of an HBASE table are already stored in the clear, so this ALTER exposes nothing.
    if (engine == "HBASE") return "";
    CB_ASSIGN(std::string evidence, EvidenceInOldTable(*old, engine));
    if (!evidence.empty() || option == "no") return evidence;
  } else if (statement.sql_command != SQLCOM_CREATE_TABLE) {
    return "";
  }
  for (const char* variable : {"innodb_encrypt_tables", "aria_encrypt_tables"}) {
    if (IsOn(thd, variable)) return fmt::format("the server has {} on", variable);
  }
  return "";
}

Failure PlaintextRefusal(const std::string& evidence) {
  return Fail(ErrorCode::kUnsupported,
              evidence +
                  ", and encryption is not supported; to store rows in the clear, set "
                  "hbase_allow_plaintext=ON");
}

}  // namespace

Status RefuseEncryptedOption(const TABLE& table) {
  if (AllowsPlaintext() || EncryptedOption(table) != "yes") return {};
  return PlaintextRefusal("the table has ENCRYPTED=YES");
}

Status RefuseEncrypted(THD* thd, const TABLE& table) {
  if (AllowsPlaintext()) return {};
  CB_ASSIGN(const std::string evidence, EvidenceOfEncryption(thd, table));
  return evidence.empty() ? Status() : PlaintextRefusal(evidence);
}

}  // namespace coldbase::mariadb

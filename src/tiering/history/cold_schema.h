// The definition of a cold table, worked out from the hot table's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/schema.h"
#include "tiering/plan/policy.h"

namespace coldbase::tiering {

// The same for a hot column and its cold twin, and different after a change of type or collation.
std::string TypeFingerprint(const sql::Column& column);

// Whether the catalog may have garbled a generated column's expression. It puts a question mark for
// bytes, and for characters that take four of them.
bool MayBeGarbled(const sql::Column& column);

struct ColdKeys {
  std::vector<sql::KeyPart> primary;  // Empty if there is none.
  std::vector<sql::Index> indexes;
  std::string note;  // Where they differ from what was asked for.
};
Result<ColdKeys> DesignKeys(const sql::Table& hot, const ColdDesign& design);

std::string CreateColdTable(const sql::TableName& name, const sql::Table& hot, const ColdKeys& keys,
                            const std::string& options, std::int64_t archive_id);

// Nullopt for a table that Coldbase did not make.
std::optional<std::int64_t> ArchiveIdOf(const sql::Table& cold);
// Whether a batch is found by an index on it. Otherwise it is by the range of the hot table's key.
bool HasBatchIndex(const sql::Table& cold);
// Refuses those under which cold rows could go without the ledger knowing.
Status CheckColdOptions(const std::string& options);

// Refuses if two hot rows could have one cold key, and gives the statement that mends it.
Status CheckKeysFit(const sql::Table& hot, const sql::Table& cold, const ColdKeys& wanted);
// The hot columns that the cold table lacks. Refuses if the two differ in any other way that could
// change a value, and gives the statement that mends it.
Result<sql::Columns> MissingColumns(const sql::Table& hot, const sql::Table& cold);
// The statement that adds one, in its place. The rows that are cold already get its default.
std::string AddColumn(const sql::Table& hot, const sql::Table& cold, const sql::Column& column);
// The statement that makes a cold column agree with the hot one.
std::string ModifyColumn(const sql::Table& hot, const sql::Table& cold, const sql::Column& column);

// Those of `source` whose values `target` stores.
sql::Columns StoredColumns(const sql::Table& source, const sql::Table& target);
// The visible columns of the hot table that the cold one has too.
sql::Columns ShownColumns(const sql::Table& hot, const sql::Table& cold);

}  // namespace coldbase::tiering

// The definition of a cold table, worked out from the hot table's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/schema.h"
#include "tiering/plan/policy.h"

namespace coldbase::tiering {

// A hash of the column's type and collation. A hot column and its cold counterpart have the same
// fingerprint, although their types may be spelled differently.
std::string TypeFingerprint(const sql::Column& column);

// Whether information_schema may have garbled a generated column's expression. It shows a question
// mark in place of binary data and of four-byte characters.
bool MayBeGarbled(const sql::Column& column);

struct ColdKeys {
  std::vector<sql::KeyPart> primary;  // Empty if there is none.
  std::vector<sql::Index> indexes;
  std::string note;  // Tells the user if the keys differ from what the policy asked for.
};
// Chooses the cold table's primary key and indexes from the policy and the hot table's keys.
Result<ColdKeys> DesignKeys(const sql::Table& hot, const ColdDesign& design);

// Returns the CREATE TABLE statement. `archive_id` is stored in the comment of the batch column.
std::string CreateColdTable(const sql::TableName& name, const sql::Table& hot, const ColdKeys& keys,
                            const std::string& options, std::int64_t archive_id);

// Returns the archive id in the cold table's definition, or nullopt if Coldbase did not create the
// table.
std::optional<std::int64_t> ArchiveIdOf(const sql::Table& cold);
// Whether the cold table has an index on the batch column. Without that index, the rows of a batch
// are found through the KeyRange in its ledger entry.
bool HasBatchIndex(const sql::Table& cold);
// Refuses the table options TTL and MAPPING, under which cold rows could disappear without the
// ledger knowing.
Status CheckColdOptions(const std::string& options);

// Refuses if two distinct hot rows could collide in a unique index of the cold table, as after a
// change of the hot table's key. The error gives the statement that mends it.
Status CheckKeysFit(const sql::Table& hot, const sql::Table& cold, const ColdKeys& wanted);
// Returns the hot columns that the cold table lacks. Refuses if the tables differ in any other way
// that could change a value. The error gives the statement that mends it.
Result<sql::Columns> MissingColumns(const sql::Table& hot, const sql::Table& cold);
// Returns the statement that adds the column to the cold table, at the position that it has in the
// hot table. The existing cold rows get the column's default.
std::string AddColumn(const sql::Table& hot, const sql::Table& cold, const sql::Column& column);
// Returns the statement that makes a cold column agree with the hot column.
std::string ModifyColumn(const sql::Table& hot, const sql::Table& cold, const sql::Column& column);

// Returns the columns that a copy from `source` to `target` must write: all but the batch column
// and the columns that are virtual in `target`.
sql::Columns StoredColumns(const sql::Table& source, const sql::Table& target);
// Returns the hot table's visible columns that the cold table has too.
sql::Columns ShownColumns(const sql::Table& hot, const sql::Table& cold);

}  // namespace coldbase::tiering

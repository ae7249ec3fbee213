// Reads the definitions of tables from a server's information_schema.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::sql {

// Groups of SQL types that are read and written in the same way.
enum class Kind : std::uint8_t {
  kInteger,
  kDecimal,
  kFloat,
  kBit,
  kDate,  // DATETIME too.
  kTimestamp,
  kTime,
  kChoice,  // ENUM and SET.
  kText,
  kBytes,
  kAddress,  // INET4, INET6 and UUID.
};

enum class Generated : std::uint8_t { kNo, kStored, kVirtual };

struct Column {
  std::string name;
  std::string base_type;  // As "varchar".
  std::string type;       // As "varchar(20)".
  Kind kind = Kind::kBytes;
  std::string character_set;
  std::string collation;
  bool nullable = false;
  bool invisible = false;
  bool auto_increment = false;
  // Set for MySQL's Unicode 9 collations, which MariaDB 10.11 lacks. Its closest collations follow
  // Unicode 14.
  bool foreign_collation = false;
  bool compared_as_bytes = false;  // A caller may set this to ignore the collation.
  Generated generated = Generated::kNo;
  std::string expression;   // Of a generated column.
  std::string default_sql;  // Empty if there is none.
  std::string comment;
};
using Columns = std::vector<Column>;

struct KeyPart {
  std::string column;
  std::int64_t prefix = 0;  // Zero for the whole value.
  bool descending = false;

  bool operator==(const KeyPart&) const = default;
};

// As "(`a`, `b`(10) DESC)".
std::string FormatKeyParts(const std::vector<KeyPart>& parts);

struct Index {
  std::string name;
  bool unique = false;
  std::vector<KeyPart> parts;
};

struct Table {
  TableName name;
  bool on_mariadb = true;
  std::string engine;
  Columns columns;
  std::vector<Index> indexes;  // Only ordered indexes on plain columns. The primary key is first.

  const Column* Find(std::string_view column) const;
  // As Find, with an error that lists the columns.
  Result<const Column*> Require(std::string_view column) const;
  // The primary key, or a unique index without NULLs. Null if there is neither.
  const Index* key() const;
};

// "BASE TABLE", "VIEW" and so on; empty if there is no such thing.
Result<std::string> TypeOf(Connection& server, const TableName& name);
Result<bool> Exists(Connection& server, const TableName& name);

// Empty if there is no such table.
Result<std::string> EngineOf(Connection& server, const TableName& name);

// The text of SHOW CREATE TABLE, with names in backticks whatever the session's settings are. Only
// for MariaDB.
Result<std::string> DefinitionOf(Connection& server, const TableName& name);
// Refuses anything but a plain table, all of whose columns the account can read.
Result<Table> Describe(Connection& server, const TableName& name);

// The server's estimates.
struct Size {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};
Result<Size> SizeOf(Connection& server, const TableName& name);

// Returns an empty string if the table has no AUTO_INCREMENT column.
Result<std::string> NextAutoIncrement(Connection& server, const TableName& name);

struct Partition {
  std::string name;
  std::string description;  // Its bound, its list of values, MAXVALUE or DEFAULT.
  Size size;
};

struct Partitioning {
  std::string method;  // Empty if there are no partitions.
  std::string expression;
  bool subpartitioned = false;
  std::vector<Partition> partitions;
};
Result<Partitioning> PartitioningOf(Connection& server, const TableName& name);

struct ForeignKey {
  std::string name;
  TableName child;
  TableName parent;
  std::vector<std::string> child_columns;
  std::vector<std::string> parent_columns;
};
// Returns the foreign keys in which the table is the child or the parent.
Result<std::vector<ForeignKey>> ForeignKeysOf(Connection& server, const TableName& name);

// `event` is a LIKE pattern, such as "DELETE" or "%".
Result<std::vector<std::string>> TriggersOf(Connection& server, const TableName& name,
                                            std::string_view event);

}  // namespace coldbase::sql

// Unsupported interface: the contents of .frm and .par files.
//
// Server:    A .frm file defines a table, and a .par file lists its partitions. No interface reads
//            either without opening the table, which is impossible during DDL recovery and after a
//            statement has ended. None changes them.
// Versions:  10.11 and 11.8.
// Source:    build_frm_image in sql/unireg.cc, and ha_partition::create_handler_file in
//            sql/ha_partition.cc.
// Remedy:    Parse the few members that the engine needs. The files may come from the store, so
//            nothing in them is trusted.
// Tested by: tests/sql/sharing/test_discovery.py
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "db/ddl/outcome.h"

namespace coldbase::mariadb {

// The contents of a table's two files. In the catalog they are the bytes of a db::SqlDefinition.
struct DefinitionFiles {
  std::string frm;
  std::string par;  // Empty unless the table is partitioned.
};

Result<DefinitionFiles> UnpackDefinition(const db::SqlDefinition& definition);

// What a table's files say about it. For a view, or a file that cannot be parsed, all is empty.
struct TableFiles {
  DefinitionFiles contents;
  std::string version;
  std::string engine;  // Of the table, or of its partitions.
  std::string connection;
  bool partitioned = false;
  std::vector<std::string> partitions;  // As in db::DictionaryEntry.

  bool is_hbase() const { return engine == "HBASE"; }
};

// In these functions, `path` has no extension.

// Returns nullopt if there is no .frm file. `spare_par` stands in for a .par file that is missing.
Result<std::optional<TableFiles>> ReadTableFiles(const std::string& path,
                                                 const std::string& spare_par = {});
// The same, in the form that the DDL protocol takes.
Result<std::optional<db::DictionaryEntry>> ReadDictionaryEntry(const std::string& path,
                                                               const std::string& spare_par = {});
// The names in the .par file. Empty if the file is missing or damaged.
Result<std::vector<std::string>> ReadPartitionNames(const std::string& path);
Status WriteDefinitionFiles(const std::string& path, const DefinitionFiles& files);
void RemoveDefinitionFiles(const std::string& path);
// Removes what a crash in the last two functions has left in a database's directory, where it would
// make DROP DATABASE fail.
void RemoveStrayDefinitionFiles(const std::string& directory);

// The definition of a link to an unpartitioned table: the table's own, with this CONNECTION.
Result<db::SqlDefinition> MakeLinkDefinition(const db::SqlDefinition& target,
                                             const std::string& connection);

}  // namespace coldbase::mariadb

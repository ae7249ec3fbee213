// Works out which SQL tables a DDL statement leaves, either from the steps that the SQL server took
// or, if those are lost or incomplete, from the server's own definitions.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "db/local/ddl_intent.h"

namespace coldbase::db {

// What the SQL server's data dictionary says about one name.
struct DictionaryEntry {
  std::string version;
  std::shared_ptr<const SqlDefinition> definition;  // Null if the table is another engine's.
  // In order, with one empty name if the table is not partitioned. Empty if the list is damaged.
  std::vector<std::string> partitions;
};

// Returns nullopt if the server has no table of that name.
using Dictionary = std::function<Result<std::optional<DictionaryEntry>>(const std::string& name)>;

// The stored table that the SQL server means by each table name and partition name, as a statement
// proceeds. It includes the names of the server's work tables.
using Bindings = std::map<std::string, std::map<std::string, TableId>>;

// The tables that the server's steps have left. Returns nullopt if those are not whole tables: if
// a partition is left under a work name, or if the dictionary lists other partitions.
Result<std::optional<std::vector<SqlTable>>> OutcomeFromSteps(const DdlIntent& intent,
                                                              const Bindings& bindings,
                                                              const Dictionary& dictionary);

// The tables that an interrupted statement leaves: all of the old ones, or all of the new ones. A
// stored table that may hold the only copy of some rows is always among them, if need be set aside.
Result<std::vector<SqlTable>> OutcomeFromDictionary(const DdlIntent& intent,
                                                    const Dictionary& dictionary);

// For kAlter, kDetach and kAttach: the name under which the server has installed the table's new
// definition. Returns nullopt if the old definition stands, or if the server has neither.
Result<std::optional<std::string>> FindInstalledName(const DdlIntent& intent,
                                                     const Dictionary& dictionary);

// A hidden table that keeps these partitions under a name that no statement uses.
SqlTable SetAside(const std::string& name, std::vector<Partition> partitions);

// Returns null if none of the tables has the name.
const SqlTable* FindNamed(const std::vector<SqlTable>& tables, const std::string& name);

}  // namespace coldbase::db

#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "db/harness.h"

namespace coldbase::db {

// Two servers, and the SQL table "t" with the partitions a and b, which have one row each. `files_`
// stands for the first server's data dictionary.
class PartitionedTable : public testing::Test {
 protected:
  PartitionedTable() {
    const auto create = Must(Begin(DdlKind::kCreate, {{"t", ""}}));
    for (const char* partition : {"a", "b"})
      Must(create->Create({"t", partition}, partition, ItemTable(), 0));
    Define("t", "1", {"a", "b"});
    End(*create);
    maker_.Load(Numbered(0, 1), "t", "a");
    maker_.Load(Numbered(1, 2), "t", "b");
  }

  void Define(const std::string& name, const std::string& version,
              std::vector<std::string> partitions) {
    files_[name] = {version, std::make_shared<const SqlDefinition>(SqlDefinition{version, "bytes"}),
                    std::move(partitions)};
  }

  Dictionary dictionary() {
    return [this](const std::string& name) {
      return files_.contains(name) ? std::optional(files_[name]) : std::nullopt;
    };
  }

  Result<std::shared_ptr<DdlTransaction>> Begin(DdlKind kind, std::vector<NameClaim> claims) {
    const auto old = files_.find(claims.front().name);
    return maker_.database().ddl().Begin(
        {.kind = kind,
         .claims = std::move(claims),
         .old_version = old == files_.end() ? "" : old->second.version,
         .dictionary = dictionary()},
        {});
  }

  void End(DdlTransaction& ddl) {
    Must(maker_.database().ddl().End(ddl));
    Must(maker_.database().Sync());
  }

  // Starts the first server after a kill. Its recovery must not need the store.
  void Recover(bool server_undoes = false) {
    maker_.Start();
    maker_.faults.down = true;
    DdlManager& ddl = maker_.database().ddl();
    if (server_undoes) ddl.MarkRollingBack(ddl.Interrupted().front().id);
    for (const DdlIntent& intent : ddl.Interrupted()) Must(ddl.Recover(intent, dictionary()));
    maker_.faults.down = false;
    Must(maker_.database().Sync());
  }

  Snapshot Seen() { return Must(other_.database().Sync()); }

  std::map<std::string, DictionaryEntry> files_;
  MemoryStore store_;
  Server maker_{store_, true};
  Server other_{store_, true};
};

}  // namespace coldbase::db

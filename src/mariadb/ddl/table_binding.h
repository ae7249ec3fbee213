#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mariadb/engine.h"
#include "mariadb/session.h"
#include "table/layout/layout.h"

namespace coldbase::mariadb {

// Ties a handler to its place in the catalog: the server knows a table or a partition by a path,
// and the store by an id. For a link, the table is in another namespace.
class TableBinding {
 public:
  explicit TableBinding(Engine& engine) : engine_(engine) {}

  // Finds the stored table. Fails with kTableChanged if the server's files for the table are out of
  // date, which makes the server delete them and discover the table again.
  Result<std::shared_ptr<const db::Table>> Open(THD* thd, const char* path, const TABLE& table);
  // The same check alone.
  Status CheckFilesAreCurrent(THD* thd, const TABLE_SHARE& share) const;
  // For a cached handler that the server is about to use again. It need not be open.
  bool IsOutdated(THD* thd, const TABLE_SHARE& share);

  // The rest need Open.
  const table::TableLocation& location() const { return location_; }
  bool is_link() const { return link_; }
  bool is_partition() const { return partition_; }

  // Fails with kReadOnly for a link, and as CheckMayWrite does.
  Status CheckWritable(const THD* thd) const;
  // Runs as the server locks the table for an ALTER or a TRUNCATE.
  Status PrepareToAlter(Session& session, TABLE& table) const;
  // The partitions of the SQL table, in order. It is empty if the catalog does not list them, as
  // while this server is altering the table.
  std::vector<const db::Table*> Partitions(const db::Catalog& catalog) const;
  // The first of those, or null.
  const db::Table* FirstPartition(const db::Catalog& catalog) const;

 private:
  Engine& engine_;
  table::TableLocation location_;
  bool link_ = false;
  bool partition_ = false;
  std::string name_;  // Of the SQL table, in the catalog.
};

}  // namespace coldbase::mariadb

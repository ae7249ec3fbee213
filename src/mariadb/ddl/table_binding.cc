#include "mariadb/ddl/table_binding.h"

#include "mariadb/ddl/online_copy.h"
#include "mariadb/ddl/shadow_guard.h"
#include "mariadb/disk_space.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

// An instant ALTER only proposes its definition. If the server's .frm file matches the proposal and
// not the present definition, the ALTER has happened, and the proposal is adopted.
Result<std::shared_ptr<const db::Table>> OpenStored(const Engine& engine, db::Database& database,
                                                    const std::string& name, const TABLE& table) {
  auto found = database.OpenTable(name);
  if (found.Is(ErrorCode::kNoSuchTable) && !engine.embedded_remedy.empty()) {
    found.error().message += ". " + engine.embedded_remedy;
  }
  CB_ASSIGN(auto stored, std::move(found));
  if (!stored->proposed || DefinitionFits(table, *stored->definition) ||
      !DefinitionFits(table, *stored->proposed)) {
    return stored;
  }
  auto adopted = database.AdoptDefinition(*stored);
  if (adopted.Is(ErrorCode::kTableChanged))
    return Fail(ErrorCode::kUnreachable, "the table is just being changed; retry");
  return adopted;
}

}  // namespace

Result<std::shared_ptr<const db::Table>> TableBinding::Open(THD* thd, const char* path,
                                                            const TABLE& table) {
  const TableName name(path, engine_.database->server());
  const LEX_CSTRING& connection = table.s->connect_string;
  partition_ = name.partition;
  link_ = connection.length > 0;
  base_ = name.base;
  CB_ASSIGN(const std::uint64_t current_at, CheckCurrent(thd, *table.s, base_));
  LinkTarget target{engine_.database.get(), name.stored};
  if (link_) {
    CB_ASSIGN(target, TheLinks().Find({connection.str, connection.length}));
  }
  CB_ASSIGN(auto stored, OpenStored(engine_, *target.database, target.name, table));
  location_ = {target.database,
               {stored->id, stored->defined_at, current_at, target.database->server()}};
  return stored;
}

Status TableBinding::CheckFilesAreCurrent(THD* thd, const TABLE_SHARE& share) const {
  CB_TRY(CheckCurrent(thd, share, base_));
  return {};
}

// Of a partitioned table the server asks only the first partition's handler.
bool TableBinding::IsOutdated(THD* thd, const TABLE_SHARE& share) {
  db::Database& database = *engine_.database;
  if (!database.shared() && !link_) return false;
  if (base_.empty()) base_ = TableName(share.normalized_path.str, database.server()).base;
  if (const Status current = CheckFilesAreCurrent(thd, share); !current) {
    if (current.Is(ErrorCode::kTableChanged)) return true;
    Session::Of(engine_, thd).statement().refusal = current.error();
    return false;
  }
  // The same definition may be another table's by now, as after an undrop.
  return location_.database != nullptr && !location_.Resolve() &&
         LookUpCached(*database.Current(), base_).description;
}

Status TableBinding::CheckWritable(const THD* thd) const {
  if (link_)
    return Fail(ErrorCode::kReadOnly, "a link is read-only; change the table that it names");
  return CheckMayWrite(thd);
}

Status TableBinding::PrepareToAlter(Session& session, TABLE& table) const {
  THD* const thd = session.thd();
  const bool leaves_engine = Alters(*thd) &&
                             (thd->lex->create_info.used_fields & HA_CREATE_USED_ENGINE) != 0 &&
                             thd->lex->create_info.db_type != engine_.hton;
  CB_TRY(leaves_engine ? CheckMayWrite(thd) : CheckWritable(thd));
  if (Alters(*thd)) {
    CB_TRY(KeepWritersOut(thd, table));
    // Under LOCK TABLES, the server locks the new table again once it is in place.
    if (!session.statement().renamed) CB_TRY(ReserveDiskSpaceFor(table));
    RequireShadowFiles(thd, table);
    // A link's definition follows its table's, and its own description does not.
    const auto own = link_ ? engine_.database->Current()->Describe(base_) : nullptr;
    CB_TRY(session.LockName(base_, own ? own->version : VersionOf(*table.s)));
  }
  return location_.database->AwaitPrepared(location_.ref.id, session.LockWait());
}

std::vector<const db::Table*> TableBinding::Partitions(const db::Catalog& catalog) const {
  std::vector<const db::Table*> partitions;
  const db::Table* first = FirstPartition(catalog);
  if (first == nullptr) return partitions;
  for (const std::string& part : first->description->parts) {
    if (const db::Table* partition = catalog.FindByName(base_ + part))
      partitions.push_back(partition);
  }
  return partitions;
}

const db::Table* TableBinding::FirstPartition(const db::Catalog& catalog) const {
  const db::TableId* described = catalog.described.Find(base_);
  if (described == nullptr || catalog.DdlLockedBy(location_.database->server(), base_))
    return nullptr;
  return catalog.Find(*described);
}

}  // namespace coldbase::mariadb

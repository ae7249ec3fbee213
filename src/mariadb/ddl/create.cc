#include "mariadb/ddl/create.h"

#include "db/ddl/drops.h"
#include "mariadb/cluster_check.h"
#include "mariadb/ddl/base_tables.h"
#include "mariadb/ddl/statement.h"
#include "mariadb/disk_space.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/table/new_table.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table/table_name.h"
#include "mariadb/table_options.h"
#include "mariadb/workarounds/shadow_guard.h"

namespace coldbase::mariadb {
namespace {

using Definition = std::shared_ptr<const db::SqlDefinition>;

constexpr std::size_t kMaxDefaultNameBytes = 200;
// The server adds this to the name of a partition's copy, until the original has been dropped.
constexpr std::string_view kRebuiltPartitionMark = "#TMP#";

// The path of the stored table that the new one is to replace, or else the new table's own path.
db::PartitionPath ReplacedPath(const Session& session, const TableName& name) {
  db::PartitionPath path = name.path();
  if (path.partition.ends_with(kRebuiltPartitionMark))
    path.partition.resize(path.partition.size() - kRebuiltPartitionMark.size());
  const LEX& lex = *session.thd()->lex;
  if (name.work_table && lex.sql_command != SQLCOM_CREATE_TABLE && lex.query_tables != nullptr &&
      lex.query_tables->table != nullptr) {
    path.table =
        TableName(lex.query_tables->table->s->normalized_path.str, session.database().server())
            .table;
  }
  return path;
}

// The name of a CELLS table's HBase table. Partition p1 of "shop/orders" gets "shop.orders.p1".
std::string DefaultBaseTableName(const db::PartitionPath& path) {
  const std::string full = path.partition.empty() ? path.table : path.table + '/' + path.partition;
  std::string name;
  for (std::string_view rest = full; !rest.empty() && name.size() < kMaxDefaultNameBytes;) {
    const std::size_t mark = rest.starts_with(kSubpartitionMark) ? kSubpartitionMark.size()
                             : rest.starts_with('/')             ? 1
                                                                 : 0;
    const bool plain = std::isalnum(static_cast<unsigned char>(rest.front())) != 0;
    name += mark != 0 ? '.' : plain ? rest.front() : '_';
    rest.remove_prefix(std::max<std::size_t>(mark, 1));
  }
  return name;
}

// A link is an empty table whose definition names a table of another namespace.
Result<Definition> CreateLink(Session& session, const TableName& name,
                              const std::string& connection, const TABLE* given) {
  if (name.work_table || name.is_partition()) {
    return Fail(ErrorCode::kUnsupported,
                "CONNECTION is not supported here; it makes a link, with a plain CREATE TABLE");
  }
  CB_TRY(NeedFilePrivilege(session.thd(), "CONNECTION"));
  Links& links = *session.engine().links;
  CB_ASSIGN(Definition definition, links.ReadDefinition(connection, session.LockWait()));
  CB_ASSIGN(const LinkTarget target, links.Find(connection));
  CB_ASSIGN(const auto linked, target.database->OpenTable(target.name));
  if (given != nullptr && !DefinitionFits(*given, *linked->definition)) {
    return Fail(ErrorCode::kInvalidArgument,
                "these are not the columns and keys of " + connection + "; leave them out");
  }
  CB_ASSIGN(db::DdlTransaction* const ddl, JoinDdl(session, name));
  CB_TRY(session.Try(
      [&] { return ddl->Create(name.path(), "", {.indexes = linked->definition->indexes}, 0); }));
  return definition;
}

// The definition is in the store already, so one journal entry does it all, with no DDL lock.
Result<Definition> Undrop(Session& session, const TableName& name, const UndropOption& option) {
  CB_TRY(NeedFilePrivilege(session.thd(), "UNDROP"));
  const std::size_t slash = option.table.find('/');
  if (slash == std::string::npos || option.table.size() >= FN_REFLEN)
    return Fail(ErrorCode::kInvalidArgument, "write UNDROP='database/table'");
  if (name.work_table)
    return Fail(ErrorCode::kUnsupported, "UNDROP into a temporary table is not supported");
  db::Database& database = session.database();
  CB_TRY(database.ddl().EndTransactionOn(name.table));
  CB_ASSIGN(const db::Snapshot state, database.Sync());
  CB_ASSIGN(const auto drop,
            db::FindDrop(*state,
                         StoredName(option.table.substr(0, slash), option.table.substr(slash + 1)),
                         option.id));
  CB_TRY(db::RestoreDrop(database.journal(), *drop, name.table, database.settings().NewDeadline()));
  return drop->sql_table.definition;
}

void NoteCaveats(Session& session, const table::CreatePlan& plan) {
  const auto note = [&](const std::string& text) {
    push_warning(session.thd(), Sql_condition::WARN_LEVEL_NOTE, ER_UNKNOWN_ERROR, text.c_str());
  };
  if (!plan.caveat.empty()) note(std::string(plan.caveat));
  if (session.engine().embedded && session.FirstNote()) {
    note(
        "hbase_uri is empty, so this table's rows stay on this server's disk, in the "
        "embedded store (coldbase.sqlite)");
  }
}

// The server leaves the .frm file of an unpartitioned table to an engine that can discover tables.
Status WriteFrm(const TableName& name, const TABLE& table, const HA_CREATE_INFO& info) {
  if (name.is_partition() || info.tmp_table() || table.s->frm_image == nullptr) return {};
  if (!table.s->write_frm_image()) return {};
  return Fail(ErrorCode::kRefused, "the .frm file could not be written");
}

Result<table::CreatePlan> PlanStoredTable(Session& session, const TableName& name,
                                          const TABLE& table, const table::Layout& layout) {
  db::Database& database = session.database();
  if (layout.definition().base && !session.engine().embedded) CB_TRY(database.Sync());
  const db::PartitionPath path = ReplacedPath(session, name);
  const bool replaces = path != name.path();
  const db::Snapshot state = database.Current();
  return PlanNewTable(
      session.thd(), database, table, layout,
      {.default_name = DefaultBaseTableName(path),
       .replaced = replaces && state ? state->FindByName(path.table, path.partition) : nullptr,
       .partition = name.is_partition(),
       .derived = replaces || name.work_table || session.thd()->lex->create_info.like()});
}

// A temporary table belongs to one session, so it needs no transaction, and `ddl` is null.
Status CreateStoredTable(Session& session, db::DdlTransaction* ddl, const TableName& name,
                         const table::CreatePlan& plan, std::uint64_t auto_increment) {
  db::DdlManager& manager = session.database().ddl();
  CB_TRY(session.Try([&] {
    return ddl == nullptr
               ? manager.CreateBareTable(name.table, plan.definition, auto_increment, true)
               : ddl->Create(name.path(), ReplacedPath(session, name).partition, plan.definition,
                             auto_increment);
  }));
  if (!plan.definition.base || plan.waits_for_base_table) return {};
  Status built = BuildBaseTable(session, name);
  if (built) return {};
  // The server does not drop a table whose creation has failed.
  static_cast<void>(ddl == nullptr ? manager.DropTable(name.table, db::OutagePolicy::kQueueOnly)
                                   : ddl->Drop(name.path()));
  return built;
}

}  // namespace

Status CreateTable(Session& session, const char* path, const TABLE& table,
                   const HA_CREATE_INFO& info) {
  THD* const thd = session.thd();
  CB_TRY(CheckMayWrite(session.engine(), thd));
  const TableName name(path, session.database().server());
  if (name.is_partition()) CB_TRY(CheckShadowFilesWritten(thd));
  if (name.work_table && !info.tmp_table()) CB_TRY(ReserveDiskSpaceFor(table));
  if (const LEX_CSTRING& link = table.s->connect_string; link.length > 0) {
    CB_TRY(CreateLink(session, name, {link.str, link.length}, &table));
    return WriteFrm(name, table, info);
  }
  CB_TRY(RefuseUnsupported(table, info));
  CB_TRY(session.Try([&] { return CheckClusterForAlter(session.engine(), thd); }));
  CB_ASSIGN(const auto layout, LayoutOfNewTable(table));
  db::DdlTransaction* ddl = nullptr;
  if (!info.tmp_table()) {
    CB_ASSIGN(ddl, JoinDdl(session, name));
  }
  CB_TRY(WriteFrm(name, table, info));
  CB_ASSIGN(const table::CreatePlan plan,
            session.Try([&] { return PlanStoredTable(session, name, table, *layout); }));
  CB_TRY(CreateStoredTable(session, ddl, name, plan, info.auto_increment_value));
  NoteCaveats(session, plan);
  return {};
}

Status CreateWithoutColumns(Session& session, TABLE_SHARE& share, const HA_CREATE_INFO& info) {
  THD* const thd = session.thd();
  const TableName name(share.normalized_path.str, session.database().server());
  const std::string connection(info.connect_string.str, info.connect_string.length);
  const std::optional<UndropOption> undrop = UndropOf(share);
  if (connection.empty() == !undrop) {
    my_error(ER_TABLE_MUST_HAVE_COLUMNS, 0);
    return Fail(ErrorCode::kInvalidArgument, "it needs columns, CONNECTION or UNDROP");
  }
  if (thd->work_part_info != nullptr) {
    return Fail(ErrorCode::kUnsupported, "PARTITION BY is not supported without columns");
  }
  CB_TRY(CheckMayWrite(session.engine(), thd));
  CB_ASSIGN(const Definition definition, undrop ? Undrop(session, name, *undrop)
                                                : CreateLink(session, name, connection, nullptr));
  return InstallDefinition(thd, share, *definition);
}

Status TruncateTable(Session& session, const db::TableRef& table,
                     const db::TableDefinition& definition) {
  if (SkipsChanges(session.engine(), session.thd())) return {};
  if (definition.base && definition.base->external) {
    return Fail(ErrorCode::kUnsupported,
                "TRUNCATE of an EXTERNAL table is not supported; use DELETE, which removes the "
                "mapped cells");
  }
  CB_TRY(session.database().TruncateTable(table));
  if (definition.base) ReconcileBaseTable(session, definition.base->table());
  return {};
}

}  // namespace coldbase::mariadb

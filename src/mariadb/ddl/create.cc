#include "mariadb/ddl/create.h"

#include "base/log.h"
#include "base/random.h"
#include "db/ddl/drops.h"
#include "mariadb/cluster_check.h"
#include "mariadb/ddl/base_tables.h"
#include "mariadb/ddl/shadow_guard.h"
#include "mariadb/disk_space.h"
#include "mariadb/engine.h"
#include "mariadb/session.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/table/new_table.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table/table_name.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kLongestDefaultName = 200;
constexpr std::string_view kRebuiltPartitionMark = "#TMP#";

// The stored name that the table will have in the end.
std::string FinalName(const THD& thd, const TableName& name) {
  std::string stored = name.stored;
  if (stored.ends_with(kRebuiltPartitionMark))
    stored.resize(stored.size() - kRebuiltPartitionMark.size());
  const TABLE_LIST* altered = thd.lex->query_tables;
  const enum_sql_command command = thd.lex->sql_command;
  if (!name.work_table || command == SQLCOM_CREATE_TABLE || altered == nullptr ||
      altered->table == nullptr)
    return stored;
  const std::size_t partition = std::min(stored.find(db::kPartitionMark), stored.size());
  return TableName(altered->table->s->normalized_path.str, TheDatabase().server()).stored +
         stored.substr(partition);
}

// "shop/orders#P#p1" gives "shop.orders.p1".
std::string DefaultName(std::string_view stored) {
  std::string name;
  while (!stored.empty() && name.size() < kLongestDefaultName) {
    const std::size_t mark = stored.starts_with("#P#")    ? 3
                             : stored.starts_with("#SP#") ? 4
                             : stored.starts_with('/')    ? 1
                                                          : 0;
    const bool plain = std::isalnum(static_cast<unsigned char>(stored.front())) != 0;
    name += mark != 0 ? '.' : plain ? stored.front() : '_';
    stored.remove_prefix(std::max<std::size_t>(mark, 1));
  }
  return name;
}

// Fences the SQL table that the new one is to be, or be part of.
Status FenceFor(Session& session, LEX& statement, const TableName& name, const TABLE_SHARE& share) {
  if (!name.work_table) {
    const bool adds_partition = name.partition && statement.sql_command != SQLCOM_CREATE_TABLE;
    return session.LockName(name.base, adds_partition ? VersionOf(share) : "");
  }
  const TABLE_LIST* altered = statement.query_tables;
  if (altered == nullptr) return {};
  const bool renames = statement.sql_command == SQLCOM_ALTER_TABLE &&
                       (statement.alter_info.flags & ALTER_RENAME) != 0;
  const char* const database = renames ? statement.first_select_lex()->db.str : altered->db.str;
  return session.LockName(
      StoredName(database, renames ? statement.name.str : altered->table_name.str), "");
}

// A link is an empty table whose description names another.
Result<std::shared_ptr<const db::Description>> CreateLink(THD* thd, const TableName& name,
                                                          const std::string& connection,
                                                          const TABLE* given) {
  if (name.work_table || name.partition) {
    return Fail(ErrorCode::kUnsupported,
                "CONNECTION is not supported here; it makes a link, with a plain CREATE TABLE");
  }
  CB_TRY(NeedFilePrivilege(thd, "CONNECTION"));
  Session& session = Session::Of(TheEngine(), thd);
  CB_ASSIGN(auto description, TheLinks().Describe(connection, session.LockWait()));
  CB_ASSIGN(const LinkTarget target, TheLinks().Find(connection));
  CB_ASSIGN(const auto linked, target.database->OpenTable(target.name));
  if (given != nullptr && !DefinitionFits(*given, *linked->definition)) {
    return Fail(ErrorCode::kInvalidArgument,
                "these are not the columns and keys of " + connection + "; leave them out");
  }
  CB_TRY(session.LockName(name.base, ""));
  CB_TRY(TheDatabase().CreateTable(name.stored, {.indexes = linked->definition->indexes}, 0));
  return description;
}

Result<std::shared_ptr<const db::Description>> Undrop(THD* thd, const TableName& name,
                                                      const UndropOption& option) {
  CB_TRY(NeedFilePrivilege(thd, "UNDROP"));
  const std::size_t slash = option.table.find('/');
  if (slash == std::string::npos || option.table.size() >= FN_REFLEN)
    return Fail(ErrorCode::kInvalidArgument, "write UNDROP='database/table'");
  if (name.work_table)
    return Fail(ErrorCode::kUnsupported, "UNDROP into a temporary table is not supported");
  CB_ASSIGN(const db::Snapshot state, TheDatabase().Sync());
  CB_ASSIGN(const auto drop,
            db::FindDrop(*state,
                         StoredName(option.table.substr(0, slash), option.table.substr(slash + 1)),
                         option.id));
  CB_TRY(db::RestoreDrop(TheDatabase().journal(), *drop, name.base,
                         TheDatabase().settings().NewDeadline()));
  return drop->description;
}

void Note(THD* thd, const char* text) {
  push_warning(thd, Sql_condition::WARN_LEVEL_NOTE, ER_UNKNOWN_ERROR, text);
}

void NoteCaveats(THD* thd, const table::CreatePlan& plan) {
  if (!plan.caveat.empty()) Note(thd, std::string(plan.caveat).c_str());
  if (TheEngine().embedded && Session::Of(TheEngine(), thd).FirstNote()) {
    Note(thd,
         "hbase_uri is empty, so this table's rows stay on this server's disk, in the "
         "embedded store (coldbase.sqlite)");
  }
}

// An orphan is a stored table that belongs to no SQL table, as after a crash that cut a DROP short.
// No statement can reach it, so it gives up its name. It is kept, because it may hold rows.
Status DisplaceOrphan(Session& session, const TableName& name) {
  if (!TheDatabase().Made(name.stored)) return {};
  return session.Try([&]() -> Status {
    CB_ASSIGN(const db::Snapshot state, TheDatabase().Sync());
    // A table that has only lost its .frm file is still described in the store.
    if (!name.partition && (state->Describe(name.base) || !TheDatabase().Made(name.stored)))
      return {};
    const db::Displacement aside(name.stored, RandomId());
    CB_TRY(TheDatabase().RenameTable(name.stored, aside.name, db::OutagePolicy::kFail));
    Log(LogLevel::kWarning, aside.warning);
    return {};
  });
}

// The server leaves this file to an engine that can discover tables. Crash recovery takes it as
// proof that the stored table of that name is the statement's own, so the fence must come first.
Status WriteFrm(const TableName& name, const TABLE& table, const HA_CREATE_INFO& info) {
  if (name.partition || info.tmp_table() || table.s->frm_image == nullptr) return {};
  if (!table.s->write_frm_image()) return {};
  return Fail(ErrorCode::kRefused, "the .frm file could not be written");
}

}  // namespace

Status CreateTable(THD* thd, const char* path, const TABLE& table, const HA_CREATE_INFO& info) {
  CB_TRY(CheckMayWrite(thd));
  const TableName name(path, TheDatabase().server());
  Session& session = Session::Of(TheEngine(), thd);
  if (name.partition) CB_TRY(CheckShadowFilesWritten(thd));
  if (name.work_table && !info.tmp_table()) CB_TRY(ReserveDiskSpaceFor(table));
  if (!name.partition && !name.work_table) CB_TRY(DisplaceOrphan(session, name));
  if (const LEX_CSTRING& link = table.s->connect_string; link.length > 0) {
    CB_TRY(CreateLink(thd, name, {link.str, link.length}, &table));
    Status written = WriteFrm(name, table, info);
    if (!written) static_cast<void>(TheDatabase().DropTable(name.stored, db::OutagePolicy::kQueue));
    return written;
  }
  CB_TRY(RefuseUnsupported(table, info));
  CB_TRY(session.Try([&] { return CheckClusterForAlter(thd); }));
  CB_ASSIGN(const auto layout, LayoutOfNewTable(table));
  if (!info.tmp_table()) CB_TRY(FenceFor(session, *thd->lex, name, *table.s));
  if (name.partition) CB_TRY(DisplaceOrphan(session, name));
  CB_TRY(WriteFrm(name, table, info));
  CB_ASSIGN(const table::CreatePlan plan, session.Try([&]() -> Result<table::CreatePlan> {
    const std::string final_name = FinalName(*thd, name);
    if (layout->definition().base && !TheEngine().embedded) CB_TRY(TheDatabase().Sync());
    const auto replaced = final_name == name.stored ? nullptr : TheDatabase().FindTable(final_name);
    return PlanNewTable(
        thd, TheDatabase(), table, *layout,
        {.default_name = DefaultName(final_name),
         .replaced = replaced.get(),
         .partition = name.partition,
         .derived = final_name != name.stored || name.work_table || thd->lex->create_info.like()});
  }));
  CB_TRY(session.Try([&] {
    return TheDatabase().CreateTable(name.stored, plan.definition, info.auto_increment_value,
                                     info.tmp_table());
  }));
  if (plan.definition.base && !plan.waits_for_base_table)
    CB_TRY(BuildBaseTable(thd, name, plan.definition.base->table()));
  NoteCaveats(thd, plan);
  return {};
}

Status CreateWithoutColumns(THD* thd, TABLE_SHARE& share, const HA_CREATE_INFO& info) {
  const TableName name(share.normalized_path.str, TheDatabase().server());
  const std::string connection(info.connect_string.str, info.connect_string.length);
  const std::optional<UndropOption> undrop = UndropOf(share);
  if (connection.empty() == !undrop) {
    my_error(ER_TABLE_MUST_HAVE_COLUMNS, 0);
    return Fail(ErrorCode::kInvalidArgument, "it needs columns, CONNECTION or UNDROP");
  }
  if (thd->work_part_info != nullptr) {
    return Fail(ErrorCode::kUnsupported, "PARTITION BY is not supported without columns");
  }
  CB_TRY(CheckMayWrite(thd));
  CB_ASSIGN(const auto description,
            undrop ? Undrop(thd, name, *undrop) : CreateLink(thd, name, connection, nullptr));
  return Materialize(thd, share, *description);
}

Status TruncateTable(THD* thd, const db::TableRef& table, const db::TableDefinition& definition) {
  if (SkipsChanges(thd)) return {};
  if (definition.base && definition.base->external) {
    return Fail(ErrorCode::kUnsupported,
                "TRUNCATE of an EXTERNAL table is not supported; use DELETE, which removes the "
                "mapped cells");
  }
  CB_TRY(TheDatabase().TruncateTable(table));
  if (definition.base) ReconcileBaseTable(thd, definition.base->table());
  return {};
}

}  // namespace coldbase::mariadb

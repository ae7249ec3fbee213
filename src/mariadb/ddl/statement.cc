#include "mariadb/ddl/statement.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "base/durable_file.h"
#include "base/log.h"
#include "format/record.h"
#include "mariadb/ddl/base_tables.h"
#include "mariadb/errors.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/workarounds/definition_files.h"
#include "mariadb/workarounds/partitioned_alter.h"
#include "mariadb/workarounds/statement_end.h"

namespace coldbase::mariadb {
namespace {

using db::DdlKind;

// As in db::DdlIntent.
struct Classification {
  DdlKind kind = DdlKind::kCreate;
  std::vector<std::string> names;

  void Add(const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
};

std::string CatalogName(const Session& session, const LEX_CSTRING& database,
                        const LEX_CSTRING& table) {
  return TableName(StoredName(database.str, table.str), session.database().server()).table;
}

Classification ClassifyAlter(const Session& session) {
  LEX& lex = *session.thd()->lex;
  const ulong partitioning = lex.alter_info.partition_flags;
  Classification alter{(partitioning & ALTER_PARTITION_EXCHANGE) != 0      ? DdlKind::kExchange
                       : (partitioning & ALTER_PARTITION_CONVERT_IN) != 0  ? DdlKind::kAttach
                       : (partitioning & ALTER_PARTITION_CONVERT_OUT) != 0 ? DdlKind::kDetach
                                                                           : DdlKind::kAlter,
                       {AlteredTableName(session)}};
  if (alter.kind == DdlKind::kExchange || alter.kind == DdlKind::kAttach) {
    const TABLE_LIST& other = *lex.query_tables->next_local;
    alter.Add(CatalogName(session, other.db, other.table_name));
  } else if (alter.kind == DdlKind::kDetach || (lex.alter_info.flags & ALTER_RENAME) != 0) {
    alter.Add(CatalogName(session, lex.first_select_lex()->db, lex.name));
  }
  return alter;
}

Classification Classify(const Session& session, const TableName& name,
                        const TableName* renamed_to) {
  const LEX& lex = *session.thd()->lex;
  if (Alters(*session.thd())) return ClassifyAlter(session);
  if (lex.sql_command == SQLCOM_RENAME_TABLE) {
    Classification rename{DdlKind::kRename};
    for (TABLE_LIST* from = lex.query_tables; from != nullptr;
         from = from->next_local->next_local) {
      // The server renames a temporary table without the engine, and with no metadata lock. So
      // another session may be in the middle of DDL on a permanent table of either name.
      if (is_temporary_table(from)) continue;
      rename.Add(CatalogName(session, from->db, from->table_name));
      rename.Add(CatalogName(session, from->next_local->db, from->next_local->table_name));
    }
    return rename;
  }
  // OPTIMIZE and REPAIR may copy a table as ALTER does.
  if (name.work_table || (renamed_to != nullptr && renamed_to->work_table))
    return {DdlKind::kAlter, {AlteredTableName(session)}};
  // ALTER DATABASE ... UPGRADE renames tables that the statement does not list.
  if (renamed_to != nullptr) return {DdlKind::kRename, {name.table, renamed_to->table}};
  // Any statement that writes to a system-versioned table may add a partition for its history.
  const bool creates = !name.is_partition() || lex.sql_command == SQLCOM_CREATE_TABLE;
  return {creates ? DdlKind::kCreate : DdlKind::kAlter, {name.table}};
}

// The server has opened this table, so its files show what the statement expects of the catalog.
// The files of a link follow the linked table, and so have another version than the catalog.
db::NameClaim ClaimOpenedTable(const std::string& name, const std::optional<TableFiles>& files) {
  if (!files || !files->is_hbase()) return {name, ""};
  return {name, files->connection.empty() ? std::optional(files->version) : std::nullopt};
}

// By the time that a statement is ended, the next one may be dropping the table, and the server
// deletes the .par file before it calls the engine. So the statement keeps a copy of that file.
std::shared_ptr<std::string>& SparePartitionList(Session& session) {
  std::shared_ptr<std::string>& spare = session.statement().partition_list;
  if (!spare) spare = std::make_shared<std::string>();
  return spare;
}

// The .frm file of a table that another server has dropped may still lie under a name that the
// statement takes for free. Recovery would take that file for the statement's new definition. The
// server does not count the name of a partitioned table as free.
Status RemoveOutdatedFiles(Session& session, const Classification& statement) {
  for (const std::string& name : statement.names | std::views::drop(1)) {
    CB_ASSIGN(const auto files, ReadTableFiles(PathOf(name)));
    if (files && files->is_hbase() && !files->partitioned &&
        LookUpBestEffort(session, name).tombstoned) {
      RemoveDefinitionFiles(PathOf(name));
    }
  }
  return {};
}

Result<db::DdlRequest> MakeRequest(Session& session, const Classification& statement) {
  // The server accepts a table's own name for its converted partition, and loses that partition.
  if (statement.kind == DdlKind::kDetach && statement.names.size() == 1) {
    return Fail(ErrorCode::kAlreadyExists,
                "a table of that name exists; choose another name for the converted partition");
  }
  const std::shared_ptr<std::string> spare = SparePartitionList(session);
  db::DdlRequest request{.kind = statement.kind, .dictionary = [spare](const std::string& name) {
                           return ReadDictionaryEntry(PathOf(name), *spare);
                         }};
  // A rename accepts any table, even under outdated files, and checks each name at its step.
  for (const std::string& name : statement.names) {
    request.claims.push_back(
        {name, statement.kind == DdlKind::kRename ? std::nullopt : std::optional<std::string>("")});
  }
  if (statement.kind == DdlKind::kCreate || statement.kind == DdlKind::kRename) return request;

  CB_ASSIGN(const auto original, ReadTableFiles(PathOf(statement.names.front())));
  request.claims.front() = ClaimOpenedTable(statement.names.front(), original);
  if (original) {
    request.old_version = original->version;
    request.server_data = format::EncodeRecord(RecordAlter(*session.thd(), *original));
    if (spare->empty()) *spare = original->contents.par;
  }
  if (statement.kind == DdlKind::kExchange || statement.kind == DdlKind::kAttach) {
    CB_ASSIGN(const auto other, ReadTableFiles(PathOf(statement.names.back())));
    request.claims.back() = ClaimOpenedTable(statement.names.back(), other);
  }
  return request;
}

// The base tables of those stored tables that `before` has, and that have been dropped since.
std::set<hbase::TableName> DroppedBaseTables(const db::Catalog& before, const db::Catalog& after,
                                             const std::vector<db::TableId>& tables) {
  std::set<hbase::TableName> dropped;
  for (const db::TableId id : tables) {
    const db::Table* old = before.Find(id);
    const db::Table* now = after.Find(id);
    if (old != nullptr && old->base() != nullptr && (now == nullptr || now->dropped))
      dropped.insert(old->base()->table());
  }
  return dropped;
}

// The statement has had its effect by now, so nothing here may fail it. The background thread does
// whatever is left undone.
void EndDdl(Session& session) {
  const std::shared_ptr<db::DdlTransaction> transaction = std::exchange(session.ddl(), nullptr);
  if (!transaction) return;
  db::Database& database = session.database();
  const db::Snapshot before = database.Current();
  const Status ended = database.ddl().End(*transaction);
  if (!ended) Log(LogLevel::kWarning, "DDL will be finished later: " + ended.error().message);
  const Status published =
      session.Try([&] { return database.ApplyPending(database.settings().NewDeadline()); });
  if (!ended || !published) WarnOfUnpublishedDdl(session);
  for (const hbase::TableName& table :
       DroppedBaseTables(*before, *database.Current(), transaction->InvolvedTables())) {
    ReconcileBaseTable(session, table);
  }
}

Status BeginDdl(Session& session, const Classification& statement) {
  const auto end = [&engine = session.engine(), thd = session.thd()] {
    static_cast<void>(CatchExceptions([&]() -> Status {
      if (Session* ending = Session::Find(engine, thd)) EndDdl(*ending);
      return {};
    }));
  };
  if (!AtStatementEnd(session.thd(), end)) throw std::bad_alloc();
  return session.Try([&]() -> Status {
    CB_ASSIGN(db::DdlRequest request, MakeRequest(session, statement));
    CB_TRY(RemoveOutdatedFiles(session, statement));
    CB_ASSIGN(session.ddl(),
              session.database().ddl().Begin(std::move(request), session.LockWait()));
    return {};
  });
}

}  // namespace

std::string AlteredTableName(const Session& session) {
  const TABLE_LIST* table = session.thd()->lex->query_tables;
  return table == nullptr ? "" : CatalogName(session, table->db, table->table_name);
}

Result<db::DdlTransaction*> JoinDdl(Session& session, const TableName& name,
                                    const TableName* renamed_to) {
  // A statement that rebuilds several tables uses the same work name for each.
  const std::string subject = name.work_table ? AlteredTableName(session) : name.table;
  if (db::DdlTransaction* running = FindDdl(session, subject)) return running;
  if (subject.empty())
    return Fail(ErrorCode::kUnsupported, "this statement cannot make an HBASE table");
  EndDdl(session);
  CB_TRY(BeginDdl(session, Classify(session, name, renamed_to)));
  return session.ddl().get();
}

db::DdlTransaction* FindDdl(Session& session, const std::string& table) {
  return session.ddl() && session.ddl()->Knows(table) ? session.ddl().get() : nullptr;
}

void WarnOfUnpublishedDdl(Session& session) {
  if (session.database().shared() && !session.thd()->is_error())
    Warn(session.thd(), "other servers will see the change only once the store answers");
}

Status NotePartitionList(Session& session, const std::string& path) {
  CB_ASSIGN(auto par, ReadWholeFile(path + ".par"));
  if (par) *SparePartitionList(session) = std::move(*par);
  return {};
}

}  // namespace coldbase::mariadb

#include "mariadb/sharing/replica.h"

#include <fmt/core.h>

#include "mariadb/errors.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/row_event_filter.h"
#include "mariadb/workarounds/statement_hook.h"

namespace coldbase::mariadb {
namespace {

// A stand-in has this in place of the UUID that tells a table's definitions apart.
constexpr std::string_view kStandInVersion = "coldbase standin";
static_assert(kStandInVersion.size() == MY_UUID_SIZE);

bool Skips(const Engine& engine) {
  const db::Settings& settings = engine.database->settings();
  const ReplicaChanges choice = ReplicaChangesChoice();
  return choice == ReplicaChanges::kAuto ? settings.shared || settings.read_only
                                         : choice == ReplicaChanges::kSkip;
}

class StandInHandler final : public handler {
 public:
  StandInHandler(Engine& engine, TABLE_SHARE* share)
      : handler(engine.hton, share), engine_(engine) {}

  Table_flags table_flags() const override { return HA_BINLOG_ROW_CAPABLE; }
  ulong index_flags(uint /*key*/, uint /*part*/, bool /*all_parts*/) const override { return 0; }
  uint lock_count() const override { return 0; }
  THR_LOCK_DATA** store_lock(THD* /*thd*/, THR_LOCK_DATA** to, thr_lock_type /*type*/) override {
    return to;
  }
  int create(const char* /*path*/, TABLE* /*form*/, HA_CREATE_INFO* /*info*/) override {
    return HA_ERR_WRONG_COMMAND;
  }
  int open(const char* /*path*/, int /*mode*/, uint /*flags*/) override {
    return discover_check_version();
  }
  int discover_check_version() override {
    return SkipsChanges(engine_, current_thd) ? 0 : HA_ERR_TABLE_DEF_CHANGED;
  }
  int close() override { return 0; }
  int external_lock(THD* thd, int type) override {
    if (type == F_UNLCK) return 0;
    const Status filtered =
        CatchExceptions([&] { return FilterRowEvents(Session::Of(engine_, thd), *table); });
    if (!filtered) Raise(filtered.error(), "");
    return filtered ? 0 : HA_ERR_GENERIC;
  }
  int rnd_init(bool /*scan*/) override { return 0; }
  int rnd_next(uchar* /*record*/) override { return HA_ERR_END_OF_FILE; }
  int rnd_pos(uchar* /*record*/, uchar* /*position*/) override { return HA_ERR_KEY_NOT_FOUND; }
  void position(const uchar* /*record*/) override {}
  int info(uint /*what*/) override { return 0; }
  int truncate() override { return 0; }

 private:
  Engine& engine_;
};

}  // namespace

uint32 ReplicationFlags(const Engine& engine) {
  return (Skips(engine) ? HTON_IGNORE_UPDATES : 0) |
         (engine.database->settings().shared ? HTON_TABLE_MAY_NOT_EXIST_ON_SLAVE : 0);
}

bool SkipsChanges(const Engine& engine, const THD* thd) {
  return thd != nullptr && thd->slave_thread && Skips(engine);
}

// A primary writes to the journal before it logs the event. So if the event's origin shares this
// store, the journal names its server_id by the time that the event arrives.
Status CheckOrigin(Session& session) {
  if (ReplicaChangesChoice() != ReplicaChanges::kAuto) return {};
  db::Database& database = session.database();
  const auto origin = static_cast<std::uint32_t>(session.thd()->variables.server_id);
  const auto shares = [&](const db::Snapshot& state) {
    const db::ServerId* writer = state ? state->sql_servers.Find(origin) : nullptr;
    return writer != nullptr && *writer != database.server();
  };
  const bool skips = Skips(session.engine());
  bool shared = shares(database.Current());
  if (!shared && skips) {
    CB_ASSIGN(const db::Snapshot state, session.Try([&] { return database.Sync(); }));
    shared = shares(state);
  }
  if (shared == skips) return {};
  return Fail(
      ErrorCode::kRefused,
      fmt::format(
          shared ? fmt::runtime("server_id {} writes to this store, so its changes would be made "
                                "twice; set hbase_shared=ON")
                 : fmt::runtime(
                       "server_id {} has never written to this store, so its changes would be "
                       "lost; set hbase_replica_changes to APPLY, or to SKIP if they do get here"),
          origin));
}

Status CheckMayWrite(const Engine& engine, const THD* thd) {
  if (engine.database->settings().read_only) {
    return Fail(ErrorCode::kReadOnly,
                "this server has hbase_read_only=ON; make the change on another");
  }
  if (auto problem = engine.database->ownership().problem()) return Fail(std::move(*problem));
  if (IsHistoryReplica() && IsUnexaminedStatement(thd)) {
    return Fail(ErrorCode::kRefused,
                "the history replica stops, because the server did not show it this statement, "
                "which could remove kept rows. Remove any plugin that replaces the performance "
                "schema's hooks, and restart the server");
  }
  if (!SkipsChanges(engine, thd)) return {};
  return Fail(
      ErrorCode::kReadOnly,
      "a replica on its primary's store must not make this change a second time; skip the event");
}

bool IsReplicating() { return any_slave_sql_running(false) != 0; }

Status FilterRowEvents(Session& session, const TABLE& table) {
  TABLE_LIST* const target = FindRowEventTarget(*session.thd(), table);
  if (target == nullptr) return {};
  CB_TRY(CheckOrigin(session));
  if (Skips(session.engine())) SkipRowEventsOf(*target);
  return {};
}

Status MakeStandIn(THD* thd, TABLE_SHARE& share) {
  const std::string_view statement = "CREATE TABLE t (dropped INT)";
  share.tabledef_version = {reinterpret_cast<const uchar*>(kStandInVersion.data()),
                            kStandInVersion.size()};
  if (share.init_from_sql_statement_string(thd, false, statement.data(), statement.size()) == 0)
    return {};
  return Fail(ErrorCode::kInternal, "no stand-in could be made for the dropped table");
}

handler* NewStandInHandler(Engine& engine, TABLE_SHARE* share, MEM_ROOT* memory) {
  const bool stands_in = share != nullptr && VersionOf(*share) == kStandInVersion;
  return stands_in ? new (memory) StandInHandler(engine, share) : nullptr;
}

}  // namespace coldbase::mariadb

// A handler's life: DDL, opening and closing.
#include "mariadb/ddl/create.h"
#include "mariadb/ddl/names.h"
#include "mariadb/engine.h"
#include "mariadb/handler/handler.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/links.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

struct Share final : Handler_share {
  std::shared_ptr<const TableLayout> layout;
  std::shared_ptr<const db::TableDefinition> checked_against;
};

// The server has drawn its conclusions from the engine's flags before it reads a table's options.
void ForgetKeyOrder(TABLE& table) {
  for (Field* field : std::span(table.field, table.s->fields)) {
    field->part_of_sortkey.clear_all();
    field->part_of_key.clear_all();
  }
}

// The .frm file decides whether an instant ALTER has happened.
Result<std::shared_ptr<const db::Table>> OpenStored(db::Database& database, const std::string& name,
                                                    const TABLE& table) {
  auto found = database.OpenTable(name);
  if (found.Is(ErrorCode::kNoSuchTable) && !TheEngine().embedded_remedy.empty()) {
    found.error().message += ". " + TheEngine().embedded_remedy;
  }
  CB_ASSIGN(auto stored, std::move(found));
  if (!stored->proposed || TableLayout::Fits(table, *stored->definition) ||
      !TableLayout::Fits(table, *stored->proposed)) {
    return stored;
  }
  auto adopted = database.AdoptDefinition(*stored);
  if (adopted.Is(ErrorCode::kTableChanged))
    return Fail(ErrorCode::kUnreachable, "the table is just being changed; retry");
  return adopted;
}

// The server words these failures itself, with no more than a number. The first error counts.
int RaiseNow(const Status& status) {
  if (status) return 0;
  Raise(status.error(), "");
  return HA_ERR_GENERIC;
}

}  // namespace

int Handler::create(const char* path, TABLE* form, HA_CREATE_INFO* info) {
  return RaiseNow(Guarded([&] { return CreateTable(ha_thd(), path, *form, *info); }));
}

int Handler::rename_table(const char* from, const char* to) {
  const Result<bool> renamed = Guarded([&] { return RenameTable(ha_thd(), from, to); });
  if (!renamed) return RaiseNow(Fail(renamed.error()));
  return *renamed ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::delete_table(const char* path) {
  const Result<bool> dropped = Guarded([&] { return DropTable(ha_thd(), path); });
  if (!dropped) return RaiseNow(Fail(dropped.error()));
  return *dropped ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::open(const char* path, int /*mode*/, uint /*flags*/) {
  return Run([&](Session& /*session*/) {
    path_ = path;
    return Open(TableName(path, TheDatabase().server()));
  });
}

// kTableChanged makes the server delete its files for the table, and discover it anew.
Status Handler::Open(const TableName& name) {
  partition_ = name.partition;
  link_ = table_share->connect_string.length > 0;
  base_ = name.base;
  CB_ASSIGN(const std::uint64_t current_at, CheckCurrent(ha_thd(), *table_share, base_));
  LinkTarget target{&TheDatabase(), name.stored};
  if (link_) {
    CB_ASSIGN(target, TheLinks().Find(
                          {table_share->connect_string.str, table_share->connect_string.length}));
  }
  database_ = target.database;
  CB_ASSIGN(const auto stored, OpenStored(*database_, target.name, *table));
  if (stored->design() != nullptr && !database_->storage().link) {
    return Fail(ErrorCode::kUnsupported,
                "reading a CELLS table from the embedded store is not supported; move it to HBase "
                "with `coldbase store copy`");
  }
  auto layout = SharedLayout(*stored);
  if (!layout) {
    // Another server may have replaced it this moment.
    CB_TRY(CheckCurrent(ha_thd(), *table_share, base_));
    return Fail(layout.error());
  }
  opened_ = std::make_unique<Opened>(
      *table, std::move(*layout),
      db::TableRef{stored->id, stored->defined_at, current_at, database_->server()});
  ref_length = PositionBytes();
  // A scan follows the primary key, so the server must find all rows before it changes that key.
  key_used_on_scan = table_share->primary_key;
  if (unordered()) ForgetKeyOrder(*table);
  stats.block_size = 16'384;
  // HELP plans its reads without asking for these first, and takes zero rows for certain.
  UpdateSizes(*stored, false);
  UpdateKeyStatistics(*stored);
  return {};
}

// For a handler that the server is about to reuse. Of a partitioned table it asks only the first,
// which need not be open.
int Handler::discover_check_version() {
  const Status status = Guarded([&]() -> Status {
    if (!TheDatabase().shared() && !link_) return {};
    if (base_.empty())
      base_ = TableName(table_share->normalized_path.str, TheDatabase().server()).base;
    const auto current = CheckCurrent(ha_thd(), *table_share, base_);
    if (current.Is(ErrorCode::kTableChanged)) return Fail(current.error());
    if (!current) {
      Session::Of(ha_thd()).statement().refusal = current.error();
      return {};
    }
    // The same definition may be another table's by now, as after an undrop.
    const bool replaced =
        opened_ && !Stored() &&
        LookUpCached(*TheDatabase().storage().journal.Current(), base_).description;
    return replaced ? db::TableChanged() : Status();
  });
  return status.Is(ErrorCode::kTableChanged) ? HA_ERR_TABLE_DEF_CHANGED : 0;
}

Result<std::shared_ptr<const TableLayout>> Handler::SharedLayout(const db::Table& stored) {
  lock_shared_ha_data();
  auto layout = Guarded([&]() -> Result<std::shared_ptr<const TableLayout>> {
    if (get_ha_share_ptr() == nullptr) set_ha_share_ptr(std::make_unique<Share>().release());
    auto& share = static_cast<Share&>(*get_ha_share_ptr());
    if (share.checked_against != stored.definition) {
      CB_ASSIGN(TableLayout built, TableLayout::Stored(*table, *stored.definition));
      share.layout = std::make_shared<const TableLayout>(std::move(built));
      share.checked_against = stored.definition;
    }
    return share.layout;
  });
  unlock_shared_ha_data();
  return layout;
}

Result<std::shared_ptr<const db::Table>> Handler::Stored() const {
  const db::Snapshot state = database_->storage().journal.Current();
  CB_TRY(state->Resolve(opened_->ref));
  return *state->tables.Find(opened_->ref.id);
}

int Handler::close() {
  opened_.reset();
  return 0;
}

// When a statement has opened only some partitions, ha_partition::open passes their clones the
// paths of other partitions. So the clone gets the path by which this handler was opened.
handler* Handler::clone(const char* /*path*/, MEM_ROOT* memory) {
  auto* copy = static_cast<Handler*>(handler::clone(path_.c_str(), memory));
  if (copy != nullptr) {
    copy->access_ = access_;
    // A clone may be how the server checks a unique key, which no lock must hide a row from.
    copy->access_.skip_locked = false;
    copy->cloned_ = true;
  }
  return copy;
}

void Handler::print_error(int error, myf flags) {
  if (error == HA_ERR_GENERIC && ha_thd()->is_error()) return;  // RaiseNow has said it all.
  const Session* session = Session::Find(ha_thd());
  if (error != kOwnError || session == nullptr) {
    handler::print_error(error, flags);
    return;
  }
  // The session's, because a partitioned table may ask another partition for the words.
  Raise(session->last_error(), Subject(*table_share), flags & ~(ME_WARNING | ME_NOTE));
}

}  // namespace coldbase::mariadb

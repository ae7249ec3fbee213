// Opening, cloning and closing a handler.
#include "mariadb/handler/handler.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/workarounds/handler_calls.h"
#include "table/instant_alter.h"
#include "table/open_layout.h"

namespace coldbase::mariadb {
namespace {

// What all the handlers of one table or partition share.
struct Share final : Handler_share {
  std::shared_ptr<const table::Layout> layout;
  std::shared_ptr<const db::TableDefinition> checked_against;  // What `layout` was built from.
};

}  // namespace

int Handler::open(const char* path, int /*mode*/, uint /*flags*/) {
  return Run([&](Session& /*session*/) -> Status {
    path_ = path;
    CB_ASSIGN(const auto stored, binding_.Open(ha_thd(), path, *table));
    if (stored->base() != nullptr && !database().base_tables().available()) {
      return Fail(
          ErrorCode::kUnsupported,
          "reading a CELLS table from the embedded store is not supported; move it to HBase "
          "with `coldbase store copy`");
    }
    auto shared = SharedLayout(*stored);
    if (!shared) {
      // The server's definition may disagree with the stored one only because another server has
      // just replaced the table. In that case, report the outdated .frm file instead.
      CB_TRY(binding_.CheckFilesAreCurrent(ha_thd(), *table_share));
      return Fail(shared.error());
    }
    handle_ =
        std::make_unique<table::TableHandle>(location(), std::move(*shared), host_.emplace(*table));
    last_read_set_.clear();
    const uint primary_key = table_share->primary_key;
    ref_length = primary_key != MAX_KEY ? table->key_info[primary_key].key_length
                                        : handle_->PositionBytesWithoutPrimaryKey();
    // A scan follows the primary key, so the server must find all rows before it changes that key.
    key_used_on_scan = primary_key;
    if (unordered()) ForgetKeyOrder(*table);
    stats.block_size = 16'384;
    // The HELP statement plans its reads without calling info(), and takes a row count of zero to
    // mean that the table is empty. So the statistics must be set from the start.
    UpdateSizes(*stored, false);
    UpdateKeyStatistics(*stored);
    return {};
  });
}

Result<std::shared_ptr<const table::Layout>> Handler::SharedLayout(const db::Table& stored) {
  lock_shared_ha_data();
  auto shared = CatchExceptions([&]() -> Result<std::shared_ptr<const table::Layout>> {
    if (get_ha_share_ptr() == nullptr) set_ha_share_ptr(std::make_unique<Share>().release());
    auto& share = static_cast<Share&>(*get_ha_share_ptr());
    if (share.checked_against == stored.definition) return share.layout;
    CB_ASSIGN(const auto spec, DescribeTable(*table));
    CB_ASSIGN(share.layout, table::OpenLayout(spec, *stored.definition));
    share.checked_against = stored.definition;
    if (binding_.CheckWritable(ha_thd()))
      table::QueueLogicalSchema(database(), stored, spec->schema);
    return share.layout;
  });
  unlock_shared_ha_data();
  return shared;
}

int Handler::close() {
  handle_.reset();
  return 0;
}

handler* Handler::clone(const char* /*path*/, MEM_ROOT* memory) {
  auto* copy = static_cast<Handler*>(CloneByOwnPath(*this, path_, memory));
  if (copy != nullptr) {
    copy->mode_ = mode_;
    // The server may use a clone to check a unique key, and that check must not skip locked rows.
    copy->mode_.skip_locked = false;
    copy->cloned_ = true;
  }
  return copy;
}

void Handler::print_error(int error, myf flags) {
  if (error == HA_ERR_GENERIC && ha_thd()->is_error()) return;  // The error has been raised.
  const Session* session = FindSession();
  if (error != kOwnError || session == nullptr) {
    handler::print_error(error, flags);
    return;
  }
  // The session keeps the error, because a partitioned table may ask another partition to print it.
  Raise(session->last_error(), Subject(*table_share), flags & ~(ME_WARNING | ME_NOTE));
}

}  // namespace coldbase::mariadb

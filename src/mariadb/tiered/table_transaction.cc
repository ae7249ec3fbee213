#include "mariadb/tiered/table_transaction.h"

#include <utility>

#include "mariadb/table/describe_table.h"
#include "mariadb/tiered/refusals.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/workarounds/handler_calls.h"
#include "mariadb/workarounds/innodb_hooks.h"
#include "mariadb/workarounds/innodb_settings.h"
#include "table/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

using Attached = BackgroundSession::Attached;
using Mode = table::MoveTransaction::Mode;

// With writers kept out, only a prepared XA transaction has uncommitted rows, and they count.
table::PrivateTransaction::Isolation IsolationFor(Mode mode) {
  using Isolation = table::PrivateTransaction::Isolation;
  if (mode == Mode::kSnapshot) return Isolation::kRepeatableRead;
  return mode == Mode::kWrite ? Isolation::kReadCommitted : Isolation::kReadUncommitted;
}

}  // namespace

Failure NotTiered() {
  return Fail(ErrorCode::kRefused, "the table is not tiered; run `coldbase tier` first");
}

Result<std::unique_ptr<TableTransaction>> TableTransaction::Begin(Engine& engine,
                                                                  const SqlName& name,
                                                                  const std::string& version,
                                                                  Mode mode,
                                                                  const SqlName* second) {
  CB_ASSIGN(auto transaction, engine.tiering->BeginInnodb(IsolationFor(mode)));
  Result<TABLE*> opened = transaction->OpenTable(name, mode, second);
  if (opened.Is(ErrorCode::kNoSuchTable) && !version.empty() && second == nullptr)
    return db::TableChanged();
  CB_ASSIGN(TABLE* const table, std::move(opened));
  TieredHandler* const tiered = TieredHandler::Of(*table);
  if (tiered == nullptr) return NotTiered();
  if (!version.empty() && version != VersionOf(*table->s)) {
    return Fail(ErrorCode::kTableChanged,
                "the rows were picked in another table, or before an ALTER; pick them again");
  }
  {
    const Attached attached(transaction->session());
    CB_TRY(RefuseForeignKeys(*table));
    CB_TRY(tiered->Attach());
  }
  return std::make_unique<TableTransaction>(std::move(transaction), *table, *tiered);
}

TableTransaction::~TableTransaction() {
  const Attached attached(session());
  tiered_.ha_index_or_rnd_end();
  tiered_.inner().ha_index_or_rnd_end();
}

Result<bool> TableTransaction::ReadHot(std::string_view position) {
  const Attached attached(session());
  const SkippingRead skipping(table_.in_use);
  handler& hot = tiered_.inner();
  int error = hot.inited == handler::RND ? 0 : hot.ha_rnd_init(false);
  if (error == 0)
    error = hot.rnd_pos(table_.record[0], const_cast<uchar*>(table::BytesOf(position)));
  if (error == 0 || error == HA_ERR_KEY_NOT_FOUND) return error == 0;
  return InnodbFailure(error);
}

Status TableTransaction::DeleteHot() {
  const Attached attached(session());
  const int error = tiered_.inner().ha_delete_row(table_.record[0]);
  return error == 0 ? Status() : InnodbFailure(error);
}

Status TableTransaction::ScanHot(std::uint32_t key, const std::function<Result<bool>()>& visit) {
  const Attached attached(session());
  handler& hot = tiered_.inner();
  hot.ha_index_or_rnd_end();
  int error = hot.ha_index_init(key, true);
  if (error == 0) error = hot.ha_index_first(table_.record[0]);
  for (; error == 0; error = hot.ha_index_next(table_.record[0])) {
    CB_ASSIGN(const bool goes_on, visit());
    if (!goes_on) return {};
  }
  return error == HA_ERR_END_OF_FILE ? Status() : InnodbFailure(error);
}

Result<bool> TableTransaction::Promote(std::string_view position) {
  const Attached attached(session());
  return tiered_.Promote(table::BytesOf(position));
}

Status TableTransaction::EmptySecondTable() {
  const Attached attached(session());
  TABLE& second = *table_.pos_in_table_list->next_global->table;
  handler& file = *second.file;
  if (file.ht != Innodb() || TieredHandler::Of(second) != nullptr)
    return Fail(ErrorCode::kUnsupported, "the table to be emptied must be a plain InnoDB table");
  int error = file.ha_rnd_init(true);
  while (error == 0 && (error = file.ha_rnd_next(second.record[0])) == 0)
    error = file.ha_delete_row(second.record[0]);
  file.ha_index_or_rnd_end();
  return error == HA_ERR_END_OF_FILE ? Status() : InnodbFailure(error);
}

MovedTable::MovedTable(Engine& engine, SqlName name, const TableTransaction& open)
    : engine_(&engine),
      name_(std::move(name)),
      version_(VersionOf(*open.table().s)),
      tier_(open.tier()) {}

Result<MovedTable> MovedTable::Find(Engine& engine, const SqlName& name,
                                    const std::string& version) {
  CB_ASSIGN(const auto open, TableTransaction::Begin(engine, name, version, Mode::kSnapshot));
  return MovedTable(engine, name, *open);
}

Result<std::unique_ptr<TableTransaction>> MovedTable::Open(Mode mode, const SqlName* second) const {
  CB_ASSIGN(auto opened, TableTransaction::Begin(*engine_, name_, version_, mode, second));
  if (opened->tier() != tier_) return db::TableChanged();
  return opened;
}

table::OpenForMove MovedTable::Opener(const SqlName* second) const {
  return [this, second](Mode mode) -> Result<std::unique_ptr<table::MoveTransaction>> {
    CB_ASSIGN(std::unique_ptr<table::MoveTransaction> opened,
              Open(mode, mode == Mode::kKeepWritersOut ? second : nullptr));
    return opened;
  };
}

}  // namespace coldbase::mariadb

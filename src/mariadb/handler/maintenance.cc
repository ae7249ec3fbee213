// ANALYZE, OPTIMIZE and CHECK TABLE.
#include "mariadb/handler/handler.h"
#include "mariadb/handler/progress_report.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/workarounds/handler_calls.h"
#include "table/table_check.h"

namespace coldbase::mariadb {

int Handler::AdminResult(int error) {
  if (error == 0) return HA_ADMIN_OK;
  print_error(error, 0);
  const Session* session = FindSession();
  const ErrorCode code = session == nullptr ? ErrorCode::kInternal : session->last_error().code;
  const bool damaged = code == ErrorCode::kCorrupt || code == ErrorCode::kMissing;
  return damaged ? HA_ADMIN_CORRUPT : HA_ADMIN_FAILED;
}

// Every run records its statistics as it is written, so ANALYZE TABLE only has to catch up with the
// journal.
int Handler::analyze(THD* /*thd*/, HA_CHECK_OPT* /*options*/) {
  return AdminResult(Run([&](Session& /*session*/) -> Status {
    CB_TRY(database().Sync());
    CB_ASSIGN(const auto stored, location().Resolve());
    UpdateKeyStatistics(*stored);
    return {};
  }));
}

int Handler::optimize(THD* thd, HA_CHECK_OPT* /*options*/) {
  return AdminResult(Run([&](Session& /*session*/) -> Status {
    if (SkipsChanges(engine_, thd)) return {};
    CB_TRY(binding_.CheckWritable(ha_thd()));
    // A reference to the stored table keeps its runs from being collected, so none is held during
    // the compaction.
    std::uint64_t entries = 0;
    if (const auto stored = location().Resolve())
      entries = (*stored)->rows * (*stored)->indexes.size();
    ProgressReport progress(
        thd, layout().definition().base ? "Compacting in HBase" : "Merging runs", entries);
    return layout().Compact(location(), std::ref(progress));
  }));
}

int Handler::check(THD* thd, HA_CHECK_OPT* /*options*/) {
  return AdminResult(Run([&](Session& session) -> Status {
    // The check is about the store, so it does not rely on the read lease.
    CB_TRY(database().Sync());
    db::Transaction& transaction = TransactionOf(session);
    CB_ASSIGN(const std::uint64_t rows, transaction.CountRows(location().ref, mode_.view));
    ProgressReport progress(thd, "Checking blocks and indexes",
                            rows * layout().mapping().indexes.size());
    table->use_all_columns();
    const auto compute_virtual_columns = [this] {
      if (table->vfield != nullptr) table->update_virtual_fields(table->file, VCOL_UPDATE_FOR_READ);
    };
    return table::CheckTable(
        *handle_, transaction,
        {mode_.view, table->record[0], compute_virtual_columns, std::ref(progress)});
  }));
}

}  // namespace coldbase::mariadb

#include "mariadb/tiered/copy_target.h"

#include "base/guard.h"
#include "mariadb/errors.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/tiered/client_host.h"
#include "mariadb/tiered/partition_choice.h"
#include "mariadb/tiered/refusals.h"
#include "mariadb/workarounds/bulk_copy.h"
#include "table/tiered/tier_ddl.h"

namespace coldbase::mariadb {

template <typename Work>
int CopyTarget::Run(Work work) {
  const Status status = CatchExceptions([&]() -> Status {
    table::TierDdl* const ddl = statement().tier_ddl.get();
    if (ddl == nullptr) return Fail(ErrorCode::kInternal, "a tiered copy has no tiered source");
    if (!began_) CB_TRY(Begin(*ddl));
    began_ = true;
    Status done = work(*ddl);
    if (done.Is(ErrorCode::kDuplicateKey)) {
      CB_ASSIGN(duplicate_key_, ddl->ReadDuplicate(table->record[0]));
    }
    return done;
  });
  if (status) return 0;
  last_error_ = status.error();
  if (AwaitStore(status.error())) return HA_ERR_LOCK_WAIT_TIMEOUT;
  if (status.Is(ErrorCode::kInterrupted)) return HA_ERR_ABORTED_BY_USER;
  return status.Is(ErrorCode::kDuplicateKey) ? HA_ERR_FOUND_DUPP_KEY : kOwnError;
}

// A copy cannot go on after the store has failed it. A replica therefore waits for the store, and
// then reports an error after which the server runs the statement again.
bool CopyTarget::AwaitStore(const Error& error) {
  Status answered = Fail(error);
  while (!answered && WaitOutOutage(ha_thd(), answered.error())) {
    answered = CatchExceptions([this]() -> Status {
      CB_TRY(engine_.database->Sync());
      return {};
    });
  }
  return static_cast<bool>(answered);
}

int CopyTarget::open(const char* path, int mode, uint flags) {
  const Status accepted = CatchExceptions([this] {
    statement().copy_is_tiered = true;
    return RefuseUntierableAlter(*table);
  });
  if (accepted) return ForwardingHandler::open(path, mode, flags);
  last_error_ = accepted.error();
  return kOwnError;
}

// Which of two duplicates IGNORE keeps depends on their order, and the cold rows come first here.
Status CopyTarget::Begin(table::TierDdl& ddl) {
  if (ha_thd()->lex->ignore && ddl.has_cold_rows()) {
    return Fail(ErrorCode::kUnsupported,
                "ALTER IGNORE is not supported while the table has cold rows; delete the rows that "
                "are in the way, and leave out IGNORE");
  }
  if (const Session::Statement& alter = statement(); !alter.in_place_fields.empty())
    as_in_place_.emplace(*alter.copied_table, *table, alter.in_place_fields);
  CB_ASSIGN(auto spec, DescribeColdPart(*table));
  return ddl.BeginCopy(std::move(spec));
}

int CopyTarget::write_row(const uchar* record) {
  int error = GenerateAutoIncrement(record);
  if (error != 0) return error;
  bool cold = false;
  bool has_partition = true;
  error = Run([&](table::TierDdl& ddl) -> Status {
    if (insert_id_for_cur_row != 0 && ddl.has_cold_rows()) {
      return Fail(ErrorCode::kUnsupported,
                  "numbering the rows anew is not supported while the table has cold rows; run "
                  "`coldbase untier` first");
    }
    if (as_in_place_) CB_TRY(as_in_place_->ConvertOldColumns());
    cold = statement().copies_cold_row;
    if (!cold) return ddl.CheckHot(record);
    has_partition = PartitionOf(*table, record).has_value();
    return has_partition ? ddl.AddCold(record) : Status();
  });
  if (!has_partition) return HA_ERR_NO_PARTITION_FOUND;
  return error != 0 || cold ? error : InsertIntoInner(record);
}

bool CopyTarget::ReplacesInPlaceAlter() {
  Session* const session = Session::Find(engine_, ha_thd());
  return session != nullptr && !session->statement().in_place_fields.empty();
}

int CopyTarget::extra(ha_extra_function hint) {
  // In place, no date would be checked. The server restores the mode when the copy ends.
  if (hint == HA_EXTRA_PREPARE_FOR_ALTER_TABLE && ReplacesInPlaceAlter())
    ha_thd()->variables.sql_mode &= ~(MODE_NO_ZERO_DATE | MODE_NO_ZERO_IN_DATE);
  if (hint == HA_EXTRA_BEGIN_COPY && BulkCopyMayMisnameDuplicate(*ha_thd())) return 0;
  if (hint != HA_EXTRA_END_COPY) return ForwardingHandler::extra(hint);
  int error = Run([](table::TierDdl& ddl) { return ddl.EndCopy(); });
  if (error == 0) error = ForwardingHandler::extra(hint);
  return error > 0 ? error : Run([](table::TierDdl& ddl) { return ddl.Propose(); });
}

int CopyTarget::info(uint what) {
  if (duplicate_key_ == MAX_KEY) return ForwardingHandler::info(what);
  // InnoDB may be asked only about a duplicate that it has found itself.
  const int error = ForwardingHandler::info(what & ~HA_STATUS_ERRKEY);
  errkey = duplicate_key_;
  return error;
}

void CopyTarget::print_error(int error, myf flags) {
  if (error == kOwnError && last_error_) {
    Raise(*last_error_, "", flags & ~(ME_WARNING | ME_NOTE));
  } else if (error == HA_ERR_FOUND_DUPP_KEY && duplicate_key_ != MAX_KEY) {
    handler::print_error(error, flags);  // NOLINT(bugprone-parent-virtual-call)
  } else {
    ForwardingHandler::print_error(error, flags);
  }
}

}  // namespace coldbase::mariadb

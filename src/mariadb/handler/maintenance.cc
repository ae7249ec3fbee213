// ANALYZE, OPTIMIZE, CHECK, and the ALTERs that rewrite no rows.
#include "cells/tables.h"
#include "mariadb/ddl/cell_ddl.h"
#include "mariadb/engine.h"
#include "mariadb/handler/handler.h"
#include "mariadb/killed.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/instant_alter.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table/table_check.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

// Shows in SHOW PROCESSLIST while it lives.
class Progress {
 public:
  Progress(THD* thd, const char* state, std::uint64_t total)
      : thd_(thd), total_(std::max<std::uint64_t>(total, 1)), old_state_(thd->proc_info) {
    thd->proc_info = state;
    thd_progress_init(thd, 1);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    thd_progress_end(thd_);
    thd_->proc_info = old_state_;
  }

  // False once the statement has been killed.
  bool Advance(std::uint64_t entries) {
    if ((done_ + entries) / kReportEvery != done_ / kReportEvery) {
      thd_progress_report(thd_, std::min(done_ + entries, total_), total_);
    }
    done_ += entries;
    return !IsKilled(*thd_);
  }

 private:
  static constexpr std::uint64_t kReportEvery = 1024;

  THD* thd_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  const char* old_state_;
};

Status CompactCells(THD* thd, const db::Table& stored) {
  Progress progress(thd, "Compacting in HBase", 1);
  CB_TRY(TheDatabase().applier().Drain(stored.id, [&] { return !progress.Advance(0); }));
  for (const hbase::TableName& name :
       cells::TablesOf(*stored.design(), stored.indexes.size() > 1)) {
    CB_TRY(cells::Compact(*TheDatabase().storage().link, name,
                          [&] { return progress.Advance(0) ? Status() : Stopped(); }));
  }
  return {};
}

}  // namespace

int Handler::AdminResult(int error) {
  if (error == 0) return HA_ADMIN_OK;
  print_error(error, 0);
  const Session* session = Session::Find(ha_thd());
  const ErrorCode code = session == nullptr ? ErrorCode::kInternal : session->last_error().code;
  const bool damaged = code == ErrorCode::kCorrupt || code == ErrorCode::kMissing;
  return damaged ? HA_ADMIN_CORRUPT : HA_ADMIN_FAILED;
}

// The statistics are a by-product of writing, so there is only news to fetch.
int Handler::analyze(THD* /*thd*/, HA_CHECK_OPT* /*options*/) {
  return AdminResult(Run([&](Session& /*session*/) -> Status {
    CB_TRY(database_->Sync());
    CB_ASSIGN(const auto stored, Stored());
    UpdateKeyStatistics(*stored);
    return {};
  }));
}

int Handler::optimize(THD* thd, HA_CHECK_OPT* /*options*/) {
  return AdminResult(Run([&](Session& /*session*/) -> Status {
    if (SkipsChanges(thd)) return {};
    CB_TRY(CheckWritable());
    CB_ASSIGN(auto stored, Stored());
    if (stored->design() != nullptr) return CompactCells(thd, *stored);
    Progress progress(thd, "Merging runs", stored->rows * stored->indexes.size());
    stored.reset();
    return TheDatabase().compactor().CompactAll(
        opened_->ref, [&] { return !progress.Advance(db::Compactor::kEntriesPerPoll); });
  }));
}

int Handler::check(THD* thd, HA_CHECK_OPT* /*options*/) {
  return AdminResult(Run([&](Session& session) -> Status {
    db::Transaction& transaction = TransactionOf(session);
    CB_ASSIGN(const std::uint64_t rows, transaction.CountRows(opened_->ref, access_.view));
    Progress progress(thd, "Checking blocks and indexes", rows * opened_->layout->indexes.size());
    return CheckTable(transaction, access_.view, *table, *opened_->layout, opened_->ref,
                      [&]() -> Status { return progress.Advance(1) ? Status() : Stopped(); });
  }));
}

enum_alter_inplace_result Handler::check_if_supported_inplace_alter(TABLE* altered,
                                                                    Alter_inplace_info* alter) {
  const Result<bool> instant = Guarded([&]() -> Result<bool> {
    CB_ASSIGN(const auto stored, Stored());
    // Its HBase table could not be made, and a copy can have another design.
    if (stored->design() != nullptr && !stored->built) return false;
    if (stored->design() == nullptr && ChangesDatabase(*table, *altered)) return false;
    // Lowering the counter needs the greatest value in use, which a copy finds.
    const HA_CREATE_INFO& info = *alter->create_info;
    if (!opened_->layout->mapped() && (info.used_fields & HA_CREATE_USED_AUTO) != 0 &&
        info.auto_increment_value < database_->auto_increment().Peek(*stored)) {
      return false;
    }
    CB_ASSIGN(const auto plan, PlanInstantAlter(*table, *opened_->layout, *altered, *alter));
    return plan.has_value();
  });
  alter->unsupported_reason = "HBASE makes this change by copying the table";
  // The copy meets the same trouble, if there is any, and reports it.
  return instant.value_or(false) ? HA_ALTER_INPLACE_INSTANT : HA_ALTER_INPLACE_NOT_SUPPORTED;
}

// EXCHANGE PARTITION asks this. Each table takes its own stored definition along.
bool Handler::check_if_incompatible_data(HA_CREATE_INFO* /*info*/, uint changes) {
  const Result<bool> same_options = Guarded([&]() -> Result<bool> {
    // Otherwise rows could end up under a TTL, or in an HBase table, that their definition does not
    // show.
    for (const TABLE_LIST* other = ha_thd()->lex->query_tables; other != nullptr;
         other = other->next_local) {
      if (other->table != nullptr && (LayoutOf(*other->table) != LayoutOf(*table) ||
                                      CellOptionsOf(*other->table) != CellOptionsOf(*table)))
        return false;
    }
    return true;
  });
  return changes == IS_EQUAL_YES && same_options.value_or(false) ? COMPATIBLE_DATA_YES
                                                                 : COMPATIBLE_DATA_NO;
}

// Only a proposal is stored. Whichever .frm file a crash leaves, the next open finds its match.
bool Handler::commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) {
  if (!commit) return false;
  const int error = Run([&](Session& session) -> Status {
    CB_ASSIGN(const auto stored, Stored());
    CB_ASSIGN(const auto plan, PlanInstantAlter(*table, *opened_->layout, *altered, *alter));
    if (!plan) return Fail(ErrorCode::kInternal, "the change is no longer instant");
    // A copy is no way out for a CELLS table: it would leave out what other clients wrote.
    if (ChangesDatabase(*table, *altered)) {
      return Fail(ErrorCode::kUnsupported,
                  "changing a CELLS table and its database at once is not supported; use RENAME "
                  "TABLE for the database");
    }
    if (opened_->layout->mapped()) {
      CB_TRY(CheckRemapping(*table, *opened_->layout, *altered, *alter, *plan->cells));
      if (plan->cells->external &&
          CellOptionsOf(*table)["MAPPING"] != CellOptionsOf(*altered)["MAPPING"])
        CB_TRY(NeedFilePrivilege(ha_thd(), "changing MAPPING"));
    }
    if (*plan != *stored->definition) {
      CB_TRY(TheDatabase().AwaitPrepared(stored->id, session.LockWait()));
      CB_TRY(TheDatabase().ProposeDefinition(opened_->ref, *plan, VersionOf(*altered->s)));
      if (plan->cells) CB_TRY(RedesignCells(session, *stored, *plan->cells));
    }
    if ((alter->create_info->used_fields & HA_CREATE_USED_AUTO) == 0) return {};
    return TheDatabase().auto_increment().Advance(*stored,
                                                  alter->create_info->auto_increment_value);
  });
  if (error != 0) print_error(error, 0);
  return error != 0;
}

}  // namespace coldbase::mariadb

// ALTER and TRUNCATE on a tiered table. table/tiered/tier_ddl.h tells the protocol.
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/log.h"
#include "mariadb/errors.h"
#include "mariadb/table/describe_alter.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/tiered/older_snapshots.h"
#include "mariadb/tiered/record_converter.h"
#include "mariadb/tiered/refusals.h"
#include "mariadb/tiered/table_transaction.h"
#include "mariadb/tiered/tiered_handler.h"
#include "mariadb/workarounds/handler_calls.h"
#include "mariadb/workarounds/online_copy.h"
#include "mariadb/workarounds/statement_end.h"
#include "mariadb/workarounds/tier_mark.h"

namespace coldbase::mariadb {
namespace {

template <typename Work>
auto RetryOnReplica(THD* thd, Work work) {
  auto result = work();
  while (!result && WaitOutOutage(thd, result.error())) result = work();
  return result;
}

// A table that has lost its mark no longer needs its cold part. If the statement's outcome cannot
// be seen here, as in a stored program, the cold part is kept.
void EndTierDdl(Engine& engine, THD* thd) {
  Session* const session = Session::Find(engine, thd);
  if (session == nullptr) return;
  Session::Statement& statement = session->statement();
  const std::shared_ptr<table::TierDdl> ddl = std::move(statement.tier_ddl);
  if (!ddl || !statement.removes_mark || !thd->get_stmt_da()->is_ok()) return;
  const Status marked = CatchExceptions([&] { return ddl->tier().MarkDropped(); });
  if (!marked) Log(LogLevel::kWarning, "cold rows stay in the store: " + marked.error().message);
}

// The hot rows are read in a session of the engine's own, which the statement's lock must let in.
// Writers wait meanwhile. A replica copies the table, since it may have to let writers in.
bool MayCheckHotRows(const THD& thd, const Alter_info& alter) {
  return !thd.slave_thread && thd.locked_tables_mode == LTM_NONE &&
         alter.requested_lock != Alter_info::ALTER_TABLE_LOCK_NONE &&
         alter.requested_lock != Alter_info::ALTER_TABLE_LOCK_EXCLUSIVE;
}

// Raises the server's own error for the duplicate that the statement has met.
Status RaiseDuplicate(table::TierDdl& ddl, TABLE& altered) {
  CB_ASSIGN(const std::uint32_t key, ddl.ReadDuplicate(altered.record[0]));
  print_keydup_error(&altered, &altered.key_info[key], MYF(0));
  return {};
}

// The server changes the partitions of the statement's own TABLE before it locks that. This second
// one has them as they are.
class UnalteredTable {
 public:
  explicit UnalteredTable(const TABLE& table) {
    if (open_table_from_share(table.in_use, table.s, &table.s->table_name, 0, READ_ALL, 0, &table_,
                              false) != OPEN_FRM_OK) {
      throw std::bad_alloc();
    }
  }
  UnalteredTable(const UnalteredTable&) = delete;
  UnalteredTable& operator=(const UnalteredTable&) = delete;
  ~UnalteredTable() { closefrm(&table_); }

  TABLE& table() { return table_; }

 private:
  TABLE table_;
};

// Calls `use` with the choice of the cold rows that are in these partitions.
template <typename Use>
auto WithRowsOf(const PartitionChoice& partitions, const table::RowMapping& mapping, THD* thd,
                db::ScanSavings& savings, Use use) {
  return RetryOnReplica(thd, [&] {
    db::Scan scan(
        partitions.ToCondition(mapping, 0), std::nullopt, [thd] { return IsKilled(*thd); },
        savings);
    return use(table::RowChoice{
        &scan, [&partitions](const uchar* record) { return partitions.Contains(record); }});
  });
}

}  // namespace

// The server calls this before it writes the altered definition, whose mark must then stay.
void TieredHandler::update_create_info(HA_CREATE_INFO* info) {
  ForwardingHandler::update_create_info(info);
  if ((info->used_fields & HA_CREATE_USED_AUTO) == 0 && table->found_next_number_field != nullptr) {
    info->auto_increment_value =
        std::max<ulonglong>(info->auto_increment_value, tier()->auto_increment_floor());
  }
  THD* const thd = ha_thd();
  if (!Rebuilds(*thd)) return;
  PlanOfflineCopy(thd, *info);
  static_cast<void>(Run([&] {
    Session::Statement& statement = Session::Of(engine_, thd).statement();
    statement.tier_ddl.reset();
    statement.in_place_fields.clear();
    statement.altered_tier = tier_id_;
    return Status();
  }));
}

Result<table::TierDdl*> TieredHandler::JoinDdl() {
  THD* const thd = ha_thd();
  std::shared_ptr<table::TierDdl>& ddl = Session::Of(engine_, thd).statement().tier_ddl;
  if (ddl && &ddl->tier() == tier().get()) return ddl.get();
  if (!AtStatementEnd(thd, [&engine = engine_, thd] { EndTierDdl(engine, thd); }))
    throw std::bad_alloc();
  const auto until_killed = [thd](std::uint64_t /*rows*/) {
    return IsKilled(*thd) ? InterruptedError() : Status();
  };
  CB_ASSIGN(ddl, table::TierDdl::Begin(tier(), until_killed));
  return ddl.get();
}

Status TieredHandler::PrepareToUntier() {
  CB_TRY(RefuseLoggedMarkChange(*ha_thd()));
  CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
  CB_ASSIGN(const bool has_rows, ddl->HasLiveRow({nullptr, [](const uchar*) { return true; }}));
  if (has_rows) {
    return Fail(ErrorCode::kRefused,
                fmt::format("it has cold rows, which would be lost without the constraint {}; run "
                            "`coldbase untier`, which brings them back first",
                            kMarkName));
  }
  // A snapshot in which rows are still cold would miss them in the plain table.
  if (tier()->cold()->summary->rows > 0 || tier()->last_ddl() != 0)
    CB_TRY(AwaitOlderSnapshots(ha_thd()));
  Session::Of(engine_, ha_thd()).statement().removes_mark = true;
  return {};
}

Result<bool> TieredHandler::PrepareInPlace(TABLE& altered, Alter_inplace_info& alter) {
  if (TierOf(*altered.s) != tier_id_) {
    CB_TRY(PrepareToUntier());
    return true;
  }
  CB_TRY(RefuseUntierableAlter(altered));
  CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
  const Field* const counted = altered.found_next_number_field;
  CB_ASSIGN(table::AlterRequest request, DescribeColdAlter(altered, alter));
  request.replaces_nulls = !ha_thd()->is_strict_mode();
  const bool adds_counter =
      counted != nullptr && request.old_fields[counted->field_index] == table::kNoColumn;
  // If the table is copied after all, its values must come out as they would have in place.
  Session::Of(engine_, ha_thd()).statement().in_place_fields = request.old_fields;
  if (ddl->has_cold_rows() && (alter.error_if_not_empty || alter.ignore || adds_counter))
    return false;
  RecordConverter convert(*table, altered, request.old_fields);
  Result<bool> prepared = RetryOnReplica(ha_thd(), [&] {
    return ddl->PrepareInPlace(request, std::ref(convert),
                               MayCheckHotRows(*ha_thd(), *alter.alter_info));
  });
  if (prepared.Is(ErrorCode::kDuplicateKey)) CB_TRY(RaiseDuplicate(*ddl, altered));
  // That has changed the records from which InnoDB takes values for new columns, and for NULLs.
  restore_record(table, s->default_values);
  SetDefaults(altered);
  return prepared;
}

// The cold part's work is done here, because for an instant ALTER the server shuts out all clients
// from the next call on.
enum_alter_inplace_result TieredHandler::check_if_supported_inplace_alter(
    TABLE* altered, Alter_inplace_info* alter) {
  const enum_alter_inplace_result in_innodb =
      ForwardingHandler::check_if_supported_inplace_alter(altered, alter);
  if (in_innodb == HA_ALTER_ERROR || in_innodb == HA_ALTER_INPLACE_NOT_SUPPORTED) return in_innodb;
  // The server goes on to refuse this, so the cold part's work would be wasted.
  if (in_innodb < HA_ALTER_INPLACE_INSTANT && !ha_thd()->slave_thread &&
      alter->alter_info->algorithm(ha_thd()) == Alter_info::ALTER_TABLE_ALGORITHM_INSTANT) {
    return in_innodb;
  }
  bool in_place = false;
  bool checks_hot_rows = false;
  const int error = Run([&]() -> Status {
    CB_ASSIGN(in_place, PrepareInPlace(*altered, *alter));
    CB_ASSIGN(const table::TierDdl* const ddl, JoinDdl());
    checks_hot_rows = ddl->must_check_hot_rows();
    return {};
  });
  if (error != 0) {
    if (!ha_thd()->is_error()) print_error(error, 0);
    return HA_ALTER_ERROR;
  }
  if (checks_hot_rows) {
    const bool rebuilds =
        in_innodb == HA_ALTER_INPLACE_COPY_NO_LOCK || in_innodb == HA_ALTER_INPLACE_COPY_LOCK;
    return rebuilds ? HA_ALTER_INPLACE_COPY_LOCK : HA_ALTER_INPLACE_NOCOPY_LOCK;
  }
  if (in_place) return in_innodb;
  // The primary may have had no cold rows. A replica must make the change however it can.
  if (ha_thd()->slave_thread) {
    alter->alter_info->set_requested_algorithm(Alter_info::ALTER_TABLE_ALGORITHM_COPY);
    alter->alter_info->requested_lock = Alter_info::ALTER_TABLE_LOCK_DEFAULT;
  }
  alter->unsupported_reason = "A tiered table is copied to check its cold rows";
  return HA_ALTER_INPLACE_NOT_SUPPORTED;
}

// For an ALTER that keeps writers out, InnoDB has also waited for prepared transactions by now.
bool TieredHandler::inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) {
  if (ForwardingHandler::inplace_alter_table(altered, alter)) return true;
  const int error = Run([&]() -> Status {
    CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
    if (!ddl->must_check_hot_rows()) return {};
    Status checked = [&]() -> Status {
      CB_ASSIGN(const auto hot,
                TableTransaction::Begin(engine_, {table_share->db.str, table_share->table_name.str},
                                        VersionOf(*table_share),
                                        table::MoveTransaction::Mode::kSnapshot));
      return ddl->CheckHotRows(*hot);
    }();
    if (checked.Is(ErrorCode::kDuplicateKey)) CB_TRY(RaiseDuplicate(*ddl, *altered));
    return checked;
  });
  if (error != 0 && !ha_thd()->is_error()) print_error(error, 0);
  return error != 0;
}

bool TieredHandler::commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter,
                                               bool commit) {
  const int error = Run([&]() -> Status {
    if (!commit) return {};
    CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
    return ddl->Propose();
  });
  if (error == 0) return ForwardingHandler::commit_inplace_alter_table(altered, alter, commit);
  print_error(error, 0);
  return true;
}

// If the copy is not tiered, it gets all rows, in the usual order.
Status TieredHandler::BeginCopy() {
  Session::Statement& statement = Session::Of(engine_, ha_thd()).statement();
  if (statement.altered_tier != tier_id_) return {};
  CB_TRY(JoinDdl());
  CB_TRY(KeepWritersOut(ha_thd(), *table));
  statement.removes_mark = !statement.copy_is_tiered;
  if (!std::exchange(statement.copy_is_tiered, false)) return {};
  ordered_ = false;
  copying_statement_ = &statement;
  statement.copied_table = table;
  // The server does not read the stored generated columns, since it would compute them again.
  if (!statement.in_place_fields.empty()) {
    for (const Field* field : std::span(table->field, table_share->fields)) {
      if (field->stored_in_db()) bitmap_set_bit(table->read_set, field->field_index);
    }
  }
  return {};
}

int TieredHandler::truncate() {
  return Run([this]() -> Status {
    CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
    ddl->PrepareToRemoveAll();
    return ddl->Truncate([this] {
      const int error = ForwardingHandler::truncate();
      return error == 0 ? Status() : parts_->client.FailInInnodb(error);
    });
  });
}

// The server truncates the partitions again afterwards, with no call that this handler could see.
Status TieredHandler::TruncatePartitions() {
  CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
  const MY_BITMAP& chosen = table->part_info->read_partitions;
  if (bitmap_is_set_all(&chosen)) {
    ddl->PrepareToRemoveAll();
  } else {
    CB_TRY(WithRowsOf(PartitionChoice::ToRead(*table), layout().mapping(), ha_thd(),
                      engine_.savings,
                      [&](const table::RowChoice& rows) { return ddl->PrepareToRemove(rows); }));
  }
  table->s->tdc->flush(ha_thd(), true);
  return ddl->Truncate([&]() -> Status {
    for (uint partition = 0; partition < chosen.n_bits; ++partition) {
      if (!bitmap_is_set(&chosen, partition)) continue;
      const int error = HandlerOfPartition(inner(), partition).ha_truncate();
      if (error != 0) return parts_->client.FailInInnodb(error);
    }
    return {};
  });
}

Result<bool> TieredHandler::PreparePartitionChange() {
  THD* const thd = ha_thd();
  Alter_info& alter = thd->lex->alter_info;
  const auto does = [&](ulong changes) { return (alter.partition_flags & changes) != 0; };
  if (table != thd->lex->query_tables->table) {
    if (!does(ALTER_PARTITION_EXCHANGE | ALTER_PARTITION_CONVERT_IN)) return false;
    return Fail(ErrorCode::kUnsupported,
                "a tiered table cannot become a partition; run `coldbase untier` on it first");
  }
  if (table->part_info == nullptr) return false;
  const bool gives_away = does(ALTER_PARTITION_EXCHANGE | ALTER_PARTITION_CONVERT_OUT);
  const bool truncates = does(ALTER_PARTITION_TRUNCATE);
  const bool exchanges = gives_away || does(ALTER_PARTITION_CONVERT_IN);
  if ((exchanges || truncates) && thd->locked_tables_mode != LTM_NONE) {
    return Fail(
        ErrorCode::kUnsupported,
        "EXCHANGE, CONVERT and TRUNCATE PARTITION of a tiered table are not supported under "
        "LOCK TABLES");
  }
  if (truncates) {
    // The server goes on to refuse the name of a subpartition, and a name that is given twice.
    if (!set_part_state(&alter, table->part_info, PART_NORMAL)) CB_TRY(TruncatePartitions());
    return true;
  }
  // REORGANIZE deletes the rows of a LIST value that it leaves out.
  const bool may_drop_values =
      does(ALTER_PARTITION_REORGANIZE) && table->part_info->part_type == LIST_PARTITION;
  // Every one of these statements gives the definition a new version.
  CB_ASSIGN(table::TierDdl* const ddl, JoinDdl());
  if (!gives_away && !may_drop_values && !does(ALTER_PARTITION_DROP)) return exchanges;

  UnalteredTable unaltered(*table);
  if (may_drop_values && HasAllListValues(*table->part_info, *unaltered.table().part_info))
    return false;
  // DROP PARTITION IF EXISTS passes over the name of a subpartition.
  const PartitionChoice named = PartitionChoice::Named(unaltered.table(), alter.partition_names,
                                                       /*subpartitions_too=*/gives_away);
  const table::RowMapping& mapping = layout().mapping();
  if (!gives_away && !may_drop_values) {
    CB_TRY(WithRowsOf(named, mapping, thd, engine_.savings,
                      [&](const table::RowChoice& rows) { return ddl->PrepareToRemove(rows); }));
    CB_TRY(ddl->Propose());
    return false;
  }
  CB_ASSIGN(const bool has_rows,
            WithRowsOf(named, mapping, thd, engine_.savings,
                       [&](const table::RowChoice& rows) { return ddl->HasLiveRow(rows); }));
  if (!has_rows) return gives_away;
  return Fail(ErrorCode::kUnsupported,
              "the partition has cold rows, which this statement cannot handle; bring them back "
              "with `coldbase restore` first");
}

}  // namespace coldbase::mariadb

// ALTER TABLE: the changes that keep the stored rows, and the checks around those that copy the
// table.
#include "mariadb/handler/handler.h"
#include "mariadb/handler/progress_report.h"
#include "mariadb/table/describe_alter.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table/table_name.h"
#include "mariadb/table_options.h"
#include "mariadb/workarounds/handler_calls.h"
#include "table/instant_alter.h"
#include "table/open_layout.h"

namespace coldbase::mariadb {
namespace {

bool SetsAutoIncrement(const HA_CREATE_INFO& info) {
  return (info.used_fields & HA_CREATE_USED_AUTO) != 0;
}

// Whether the statement reads the table in order to replace it, and not only to check its rows or
// to move it as a whole.
bool CopiesRowsAway(const THD& thd) {
  constexpr ulong kKeepTables =
      ALTER_PARTITION_EXCHANGE | ALTER_PARTITION_CONVERT_IN | ALTER_PARTITION_ADMIN;
  return Alters(thd) && (thd.lex->alter_info.partition_flags & kKeepTables) == 0;
}

table::Progress UntilKilled(Session& session) {
  return [&session](std::uint64_t /*entries*/) {
    return session.LockWait().interrupted() ? InterruptedError() : Status();
  };
}

// What an in-place ALTER keeps for one table or partition, from its first phase to its last.
struct PlannedAlter final : inplace_alter_handler_ctx {
  db::TableDefinition definition;
  std::unique_ptr<table::IndexBuild> build;  // Null if no index is new.
};

PlannedAlter& AsPlanned(inplace_alter_handler_ctx* context) {
  return *static_cast<PlannedAlter*>(context);
}

// Passes the status on. For a duplicate, it first raises the server's own error.
Status RaiseIfDuplicate(const table::IndexBuild* build, TABLE& altered, Status status) {
  if (build == nullptr || !status.Is(ErrorCode::kDuplicateKey)) return status;
  CB_ASSIGN(const std::uint32_t key, build->ReadDuplicate(altered.record[0]));
  print_keydup_error(&altered, &altered.key_info[key], MYF(0));
  return status;
}

// The builds that are left to catch up before the server shuts writers out: none until the last
// partition's turn, and then those of all partitions.
std::vector<table::IndexBuild*> BuildsToFinish(const Alter_inplace_info& alter) {
  std::vector<inplace_alter_handler_ctx*> contexts;
  for (inplace_alter_handler_ctx** next = alter.group_commit_ctx;
       next != nullptr && *next != nullptr; ++next)
    contexts.push_back(*next);
  if (contexts.empty()) contexts.push_back(alter.handler_ctx);
  std::vector<table::IndexBuild*> builds;
  if (contexts.back() != alter.handler_ctx) return builds;
  for (inplace_alter_handler_ctx* context : contexts) {
    if (const auto& build = AsPlanned(context).build) builds.push_back(build.get());
  }
  return builds;
}

// Writers wait during the last round of a build, so these rounds leave little for it. Their number
// is limited, because writers may be faster than the build.
Status FollowWriters(const std::vector<table::IndexBuild*>& builds, TABLE& altered,
                     const table::Progress& progress) {
  constexpr int kMaxRounds = 5;
  constexpr std::uint64_t kFewRows = 1000;
  for (int round = 0; round < kMaxRounds; ++round) {
    std::uint64_t rows = 0;
    for (table::IndexBuild* build : builds) {
      const Result<std::uint64_t> changed = build->CatchUp(progress);
      if (!changed) return RaiseIfDuplicate(build, altered, Fail(changed.error()));
      rows += *changed;
    }
    if (rows < kFewRows) break;
  }
  return {};
}

}  // namespace

// The length of a VARCHAR is no part of how its values are stored. A generated column is left out,
// since its values may have been cut to the old length.
bool Handler::can_convert_nocopy(const Field& field, const Column_definition& altered) const {
  return field.real_type() == MYSQL_TYPE_VARCHAR && field.vcol_info == nullptr &&
         altered.type_handler() == field.type_handler() && altered.charset == field.charset() &&
         (altered.compression_method() == nullptr) == (field.compression_method() == nullptr) &&
         altered.length >= field.field_length;
}

enum_alter_inplace_result Handler::check_if_supported_inplace_alter(TABLE* altered,
                                                                    Alter_inplace_info* alter) {
  const auto method = CatchExceptions([&]() -> Result<enum_alter_inplace_result> {
    CB_ASSIGN(const auto stored, location().Resolve());
    const db::BaseTableDefinition* base = stored->base();
    if (base == nullptr && ChangesDatabase(*table, *altered)) return HA_ALTER_INPLACE_NOT_SUPPORTED;
    // AUTO_INCREMENT may be lowered only as far as the greatest value in use, and it takes a copy
    // of the table to find that value. A table with a MAPPING cannot be copied, so there the change
    // stays instant and leaves the counter as it is.
    const HA_CREATE_INFO& info = *alter->create_info;
    if ((base == nullptr || !base->remappable) && SetsAutoIncrement(info) &&
        info.auto_increment_value < database().auto_increment().Peek(*stored)) {
      return HA_ALTER_INPLACE_NOT_SUPPORTED;
    }
    CB_ASSIGN(const table::AlterRequest request, DescribeAlter(*altered, *alter));
    CB_ASSIGN(const auto planned, table::PlanInstantAlter(location(), layout(), request));
    if (!planned) return HA_ALTER_INPLACE_NOT_SUPPORTED;
    return table::IndexesToBuild(layout().definition(), *planned).empty()
               ? HA_ALTER_INPLACE_INSTANT
               : HA_ALTER_INPLACE_NOCOPY_NO_LOCK;
  });
  // This call cannot report an error. So after an error, ask for a copy, which meets the same error
  // and can report it.
  const enum_alter_inplace_result chosen = method.value_or(HA_ALTER_INPLACE_NOT_SUPPORTED);
  alter->unsupported_reason = chosen == HA_ALTER_INPLACE_NOCOPY_NO_LOCK
                                  ? "ADD INDEX"
                                  : "HBASE makes this change by copying the table";
  return chosen;
}

bool Handler::prepare_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) {
  const int error = Run([&](Session& /*session*/) -> Status {
    CB_ASSIGN(const table::AlterRequest request, DescribeAlter(*altered, *alter));
    CB_ASSIGN(auto planned, table::PlanInstantAlter(location(), layout(), request));
    // The server goes ahead if any one partition can make the change in place.
    if (!planned)
      return Fail(ErrorCode::kUnsupported,
                  "one partition has to be copied for this change; add ALGORITHM=COPY");
    // An ALTER that also moves the table to another database cannot be instant. A PACKED table is
    // copied instead, and does not get here. A copy of a CELLS table would leave out what other
    // programs have written, so the statement is refused.
    if (ChangesDatabase(*table, *altered)) {
      return Fail(ErrorCode::kUnsupported,
                  "changing a CELLS table and its database at once is not supported; use RENAME "
                  "TABLE for the database");
    }
    CB_TRY(layout().CheckInstantAlter(request));
    // An EXTERNAL table's HBase table belongs to another program, and a new MAPPING can expose more
    // of its cells. So this needs the same privilege as creating the table.
    if (planned->base && planned->base->external &&
        layout().spec().Option("MAPPING") != request.altered->Option("MAPPING")) {
      CB_TRY(NeedFilePrivilege(ha_thd(), "changing MAPPING"));
    }
    // The server destroys the context when the statement ends, whatever its outcome.
    auto* const context = new (ha_thd()->mem_root) PlannedAlter();
    if (context == nullptr) throw std::bad_alloc();
    alter->handler_ctx = context;
    context->definition = std::move(*planned);
    if (table::IndexesToBuild(layout().definition(), context->definition).empty()) return {};
    CB_ASSIGN(auto altered_layout, table::OpenLayout(request.altered, context->definition));
    context->build = std::make_unique<table::IndexBuild>(location(), layout().definition(),
                                                         std::move(altered_layout));
    return {};
  });
  return FailsAlter(error);
}

bool Handler::inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) {
  return FailsAlter(Run([&](Session& session) -> Status {
    if (table::IndexBuild* const build = AsPlanned(alter->handler_ctx).build.get()) {
      // A reference to the stored table would keep the runs of all its indexes from being
      // collected.
      std::uint64_t rows = 0;
      if (const auto stored = location().Resolve()) rows = (*stored)->rows;
      ProgressReport progress(ha_thd(), "Building indexes", rows);
      if (const auto built = build->CatchUp(std::ref(progress)); !built)
        return RaiseIfDuplicate(build, *altered, Fail(built.error()));
    }
    return FollowWriters(BuildsToFinish(*alter), *altered, UntilKilled(session));
  }));
}

bool Handler::commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) {
  if (!commit) return false;
  // The server goes on to the other partitions after one has failed.
  if (ha_thd()->is_error()) return true;
  const int error = Run([&](Session& session) -> Status {
    const PlannedAlter& planned = AsPlanned(alter->handler_ctx);
    CB_TRY(RaiseIfDuplicate(
        planned.build.get(), *altered,
        table::CommitInstantAlter(location(), layout(), planned.definition, VersionOf(*altered->s),
                                  session.LockWait(), planned.build.get())));
    if (!SetsAutoIncrement(*alter->create_info)) return {};
    CB_ASSIGN(const auto stored, location().Resolve());
    return database().auto_increment().Advance(*stored, alter->create_info->auto_increment_value);
  });
  return FailsAlter(error);
}

bool Handler::FailsAlter(int error) {
  // The error for a duplicate has been raised, with the altered table's key.
  if (error != 0 && error != HA_ERR_FOUND_DUPP_KEY) print_error(error, 0);
  return error != 0;
}

// EXCHANGE PARTITION asks this. Each table takes its own stored definition along, so the options
// must be equal too. Otherwise rows could end up under a TTL, or in an HBase table, that SHOW
// CREATE TABLE does not show.
bool Handler::check_if_incompatible_data(HA_CREATE_INFO* /*info*/, uint changes) {
  const Result<bool> same_options = CatchExceptions([&]() -> Result<bool> {
    for (const TABLE_LIST* other = ha_thd()->lex->query_tables; other != nullptr;
         other = other->next_local) {
      if (other->table != nullptr && (LayoutOf(*other->table) != LayoutOf(*table) ||
                                      CellOptionsOf(*other->table) != CellOptionsOf(*table))) {
        return false;
      }
    }
    return true;
  });
  return changes == IS_EQUAL_YES && same_options.value_or(false) ? COMPATIBLE_DATA_YES
                                                                 : COMPATIBLE_DATA_NO;
}

int Handler::CheckBeforeCopy() {
  if (copy_check_ || !layout().capabilities().copy_may_lose_data || binding_.is_link() ||
      !CopiesRowsAway(*ha_thd()))
    return 0;
  return Run([&](Session& session) -> Status {
    CB_ASSIGN(copy_check_, layout().CheckCopyLosesNothing(location(), UntilKilled(session)));
    return {};
  });
}

int Handler::CheckAfterCopy() {
  const std::optional<table::CopyCheck> check = std::exchange(copy_check_, std::nullopt);
  return check ? Run([&](Session& session) { return (*check)(UntilKilled(session)); }) : 0;
}

}  // namespace coldbase::mariadb

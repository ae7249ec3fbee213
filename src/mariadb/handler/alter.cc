// ALTER TABLE: the changes that rewrite no rows, and the checks around those that copy the table.
#include "mariadb/handler/handler.h"
#include "mariadb/table/describe_alter.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table/table_name.h"
#include "mariadb/table_options.h"
#include "mariadb/workarounds/handler_calls.h"
#include "table/instant_alter.h"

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

}  // namespace

enum_alter_inplace_result Handler::check_if_supported_inplace_alter(TABLE* altered,
                                                                    Alter_inplace_info* alter) {
  const Result<bool> instant = CatchExceptions([&]() -> Result<bool> {
    CB_ASSIGN(const auto stored, location().Resolve());
    const db::BaseTableDefinition* base = stored->base();
    if (base == nullptr && ChangesDatabase(*table, *altered)) return false;
    // AUTO_INCREMENT may be lowered only as far as the greatest value in use, and it takes a copy
    // of the table to find that value. A table with a MAPPING cannot be copied, so there the change
    // stays instant and leaves the counter as it is.
    const HA_CREATE_INFO& info = *alter->create_info;
    if ((base == nullptr || !base->remappable) && SetsAutoIncrement(info) &&
        info.auto_increment_value < database().auto_increment().Peek(*stored)) {
      return false;
    }
    CB_ASSIGN(const table::AlterRequest request, DescribeAlter(*altered, *alter));
    CB_ASSIGN(const auto planned, table::PlanInstantAlter(location(), layout(), request));
    return planned.has_value();
  });
  alter->unsupported_reason = "HBASE makes this change by copying the table";
  // This call cannot report an error. So after an error, ask for a copy, which meets the same error
  // and can report it.
  return instant.value_or(false) ? HA_ALTER_INPLACE_INSTANT : HA_ALTER_INPLACE_NOT_SUPPORTED;
}

bool Handler::commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) {
  if (!commit) return false;
  const int error = Run([&](Session& session) -> Status {
    CB_ASSIGN(const table::AlterRequest request, DescribeAlter(*altered, *alter));
    CB_ASSIGN(const auto planned, table::PlanInstantAlter(location(), layout(), request));
    if (!planned) return Fail(ErrorCode::kInternal, "the change is no longer instant");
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
    CB_TRY(table::CommitInstantAlter(location(), layout(), *planned, VersionOf(*altered->s),
                                     session.LockWait()));
    if (!SetsAutoIncrement(*alter->create_info)) return {};
    CB_ASSIGN(const auto stored, location().Resolve());
    return database().auto_increment().Advance(*stored, alter->create_info->auto_increment_value);
  });
  if (error != 0) print_error(error, 0);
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

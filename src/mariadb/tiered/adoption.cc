#include "mariadb/tiered/adoption.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "mariadb/cluster_check.h"
#include "mariadb/errors.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/tiered/partition_choice.h"
#include "mariadb/tiered/record_converter.h"
#include "mariadb/tiered/table_transaction.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/workarounds/handler_calls.h"
#include "table/open_layout.h"

namespace coldbase::mariadb {
namespace {

using Mode = table::MoveTransaction::Mode;
using AddRow = std::function<Status(const uchar* record)>;

struct ColumnPair {
  Field* from;
  Field* to;
};

// The server's own test ignores the number of digits or bits.
bool HoldsEveryValue(const Field& to, const Field& from) {
  const bool has_digits = to.type() == MYSQL_TYPE_NEWDECIMAL || to.type() == MYSQL_TYPE_BIT;
  return to.eq_def(&from) && (!has_digits || to.field_length == from.field_length);
}

Result<std::vector<ColumnPair>> PairColumns(TABLE& source, TABLE& target) {
  const std::span offered(source.field, source.s->fields);
  std::vector<ColumnPair> pairs;
  for (Field* const to : std::span(target.field, target.s->fields)) {
    if (!to->stored_in_db()) continue;
    const auto from = std::ranges::find_if(
        offered, [&](const Field* field) { return HasName(*field, to->field_name.str); });
    if (from == offered.end() || !HoldsEveryValue(*to, **from)) {
      return Fail(ErrorCode::kRefused,
                  fmt::format("`{}` lacks the column `{}`, or has it with another type",
                              source.s->table_name.str, to->field_name.str));
    }
    pairs.push_back({*from, to});
  }
  return pairs;
}

Status CopyRow(std::span<const ColumnPair> pairs, TABLE& target) {
  for (const auto& [from, to] : pairs) {
    if (from->is_null() && !to->maybe_null())
      return Fail(ErrorCode::kRefused, fmt::format("a row has NULL in `{}`", to->field_name.str));
    Copy_field copy;
    copy.set(to, from, false);
    CopyValue(copy, KeepsBytes(*from, *to));
  }
  if (PartitionOf(target, target.record[0])) return {};
  return Fail(ErrorCode::kRefused, "a row fits no partition of the table; add one for it");
}

Status ReadRows(Engine& engine, const MovedTable& moved, const SqlName& name, const AddRow& add) {
  CB_ASSIGN(const auto target, moved.Open(Mode::kSnapshot));
  CB_ASSIGN(const auto reading,
            engine.tiering->BeginInnodb(table::PrivateTransaction::Isolation::kRepeatableRead));
  CB_ASSIGN(TABLE* const source, reading->OpenTable(name, Mode::kSnapshot));
  const BackgroundSession::Attached attached(reading->session());
  CB_ASSIGN(const auto pairs, PairColumns(*source, target->table()));
  restore_record(&target->table(), s->default_values);
  const std::unique_ptr<handler, void (*)(handler*)> scan(
      source->file, [](handler* file) { file->ha_index_or_rnd_end(); });
  int error = scan->ha_rnd_init(true);
  while (error == 0 && (error = scan->ha_rnd_next(source->record[0])) == 0) {
    CB_TRY(CopyRow(pairs, target->table()));
    CB_TRY(add(target->record()));
  }
  if (error == HA_ERR_END_OF_FILE) return {};
  scan->print_error(error, 0);
  return reading->ServerFailure();
}

// Tells the request of the source's runs, if it is a PACKED table of this store without partitions.
Status FindSourceRuns(Engine& engine, const SqlName& name, table::AdoptRequest& request) {
  CB_ASSIGN(const auto reading,
            engine.tiering->BeginInnodb(table::PrivateTransaction::Isolation::kRepeatableRead));
  CB_ASSIGN(const TABLE* const source, reading->OpenTable(name, Mode::kSnapshot));
  if (source->file->ht != engine.hton || source->s->connect_string.length > 0) return {};
  const BackgroundSession::Attached attached(reading->session());
  CB_ASSIGN(const auto stored,
            engine.database->OpenTable(StoredName(name.database, name.table), ""));
  if (stored->base() != nullptr) return {};
  CB_ASSIGN(auto spec, DescribeTable(*source));
  CB_ASSIGN(request.source_layout, table::OpenLayout(std::move(spec), *stored->definition));
  request.source = {stored->id, stored->defined_at};
  return {};
}

}  // namespace

Result<std::uint64_t> AdoptRows(Engine& engine, THD* thd, const SqlName& name,
                                const SqlName& source, const std::optional<SqlName>& emptied) {
  CB_ASSIGN(const MovedTable moved, MovedTable::Find(engine, name, {}));
  CB_TRY(CheckClusterForMove(engine));
  const auto empty_table = [&](table::MoveTransaction& transaction) {
    return emptied ? static_cast<TableTransaction&>(transaction).EmptySecondTable() : Status();
  };
  table::AdoptRequest request{
      .read_rows = [&](const AddRow& add) { return ReadRows(engine, moved, source, add); },
      .change_with_rows = empty_table,
      .open = moved.Opener(emptied ? &*emptied : nullptr),
      .interrupted = [thd] { return IsKilled(*thd); }};
  CB_TRY(FindSourceRuns(engine, source, request));
  Result<std::uint64_t> adopted = table::Adopt(moved.tier(), request);
  if (!adopted.Is(ErrorCode::kDuplicateKey)) return adopted;
  return Fail(ErrorCode::kRefused,
              fmt::format("a primary or unique key would have a duplicate with the rows of `{}`; "
                          "remove the duplicates first",
                          source.table));
}

}  // namespace coldbase::mariadb

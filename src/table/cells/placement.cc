#include "table/cells/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "cells/splits.h"
#include "cells/tables.h"
#include "format/key.h"
#include "table/cells/cell_store.h"
#include "table/cells/stored_design.h"

namespace coldbase::table {
namespace {

// `wanted`, or that name with a number if another table of the store has it.
std::string FreeName(const db::Catalog& catalog, const std::string& space,
                     const std::string& wanted) {
  std::set<std::string> taken;
  catalog.tables.ForEach([&](db::TableId /*id*/, const auto& table) {
    const db::BaseTableDefinition* base = table->base();
    if (base != nullptr && !base->external && base->space == space) taken.insert(base->name);
  });
  std::string name = wanted;
  for (int number = 2; taken.contains(name); ++number) name = fmt::format("{}-{}", wanted, number);
  return name;
}

// The row key at which the rows begin whose key starts with this value.
Result<std::string> RowKeyOfValue(const RowMapping& mapping, Host& host, const std::string& text) {
  const IndexPart& part = mapping.indexes.front().parts.front();
  if (!part.codec) return text;
  const TableSpec& spec = *mapping.spec;
  CB_ASSIGN(const CellCodec codec, CellCodec::For(spec, part.field, {}, false));
  std::vector<Byte> record(spec.default_record.begin(), spec.default_record.end());
  std::array<std::string, 2> scratch;
  if (!codec.Write(format::Value::Bytes(text), host, record.data(), scratch[0])) {
    return cells::Invalid(fmt::format(
        "the split '{}' is no value of column `{}`; give one, or a row key with \\xNN escapes",
        text, spec.column(part.field).name));
  }
  const format::Schema& schema = mapping.definition.indexes.front().schema;
  std::string key;
  format::AppendKeyPart(key, schema, 0, part.codec->FromRecord(record.data(), scratch[1]));
  // Without the bytes that end a string, the key also comes before every longer string.
  if (schema.columns[part.column].escaped && !schema.key.front().descending) {
    key.pop_back();
    if (key.ends_with('\x1F')) key.pop_back();
  }
  return key;
}

Status ChooseSplits(const RowMapping& mapping, Host& host, const CreateRequest& request,
                    const std::optional<cells::Design>& earlier, cells::Design& design) {
  const cells::Options& options = mapping.spec->options;
  const auto key_of = [&](const std::string& text) { return RowKeyOfValue(mapping, host, text); };
  if (options.contains("SPLITS")) {
    CB_ASSIGN(design.splits, cells::ReadSplits(options.at("SPLITS"), ',', key_of));
  } else if (options.contains("SPLITS_FILE") && earlier &&
             earlier->split_source == design.split_source) {
    design.splits = earlier->splits;  // The file may be long gone.
  } else if (options.contains("SPLITS_FILE")) {
    CB_TRY(request.check_file_privilege("SPLITS_FILE"));
    CB_ASSIGN(const std::string lines, request.read_file(options.at("SPLITS_FILE")));
    CB_ASSIGN(design.splits, cells::ReadSplits(lines, '\n', key_of));
  }
  return {};
}

// An ALTER deletes the old HBase table before it makes the new one of the same name. So whatever
// could keep HBase from making the new one is tried now, while the ALTER can still fail.
Status CheckReplaceable(const cells::Link& link, const db::Table& old,
                        const cells::Design& old_design, const cells::Design& design,
                        bool indexed) {
  if (old.indexes.size() == 1 && indexed) {
    const hbase::TableName index = cells::IndexTableOf(design.table());
    CB_TRY(cells::CheckCreatable(link, {.space = index.space, .name = index.name}, false));
  }
  if (!old.built) return {};
  cells::Design trial = old_design;
  for (std::size_t i = 0; i < trial.settings.size(); ++i) {
    if (trial.settings[i].name == "COMPRESSION") trial.settings[i] = design.settings.at(i);
  }
  return cells::UpdateFamilies(link, old_design, trial, false, old.Owner());
}

Status CheckPartitionable(const TableSpec& spec, const cells::Design& design) {
  if (design.named || design.mapped()) {
    return Fail(ErrorCode::kUnsupported,
                "HBASE_TABLE and MAPPING are not supported on a partitioned table; leave the "
                "partitions out");
  }
  // SHOW CREATE TABLE would print a statement for such a table that the server cannot run.
  if (std::ranges::any_of(spec.fields,
                          [](const FieldSpec& field) { return !field.options.empty(); })) {
    return Fail(ErrorCode::kUnsupported,
                "a column's FAMILY or STORAGE_TYPE is not supported on a partitioned table; give "
                "them for the table");
  }
  return {};
}

// A copy has only the mapped cells, and the ALTER then deletes the HBase table that has the others.
Status CheckMappedCopy(const cells::Design& earlier, const cells::Design& design) {
  if (!earlier.mapped()) return {};
  if (earlier.table() != design.table() && (!design.mapped() || earlier.external)) return {};
  return Fail(
      ErrorCode::kUnsupported,
      fmt::format("copying mapped HBase table {} is not supported, since its other cells "
                  "would be lost; keep HBASE_TABLE, EXTERNAL and the splits as they are and "
                  "leave ALGORITHM=COPY out, or use INSERT ... SELECT",
                  earlier.table().ToString()));
}

std::string_view CaveatOf(const CellSchema& cells) {
  if (!cells.design.mapped()) return {};
  if (!cells.mapped_key)
    return "without a PRIMARY KEY on the row key, every query scans the HBase table";
  if (cells.mapped_key->exact()) return {};
  return "row keys are bytes, so keys that differ in case or trailing spaces are no duplicates; "
         "use COLLATE utf8mb4_nopad_bin";
}

}  // namespace

Result<CreatePlan> PlaceCellTable(const RowMapping& mapping, const CellSchema& cells,
                                  db::Database& database, Host& host,
                                  const CreateRequest& request) {
  CB_ASSIGN(const cells::Link link, LinkTo(database));
  cells::Design design = cells.design;
  if (request.partition) CB_TRY(CheckPartitionable(*mapping.spec, design));
  std::optional<cells::Design> earlier;
  if (request.replaced != nullptr && request.replaced->base() != nullptr) {
    CB_ASSIGN(earlier, DecodeDesign(*request.replaced->base()));
  }

  CB_ASSIGN(const db::Snapshot state, database.Sync());
  if (!design.named) {
    const bool inherits = earlier && !earlier->named;
    design.space = inherits ? earlier->space : link.space;
    design.name = inherits ? earlier->name : FreeName(*state, link.space, request.default_name);
  }
  const bool same_table = earlier && earlier->table() == design.table();
  if (design.named && !same_table) CB_TRY(request.check_file_privilege("HBASE_TABLE"));
  if (earlier && request.replaced->built) CB_TRY(CheckMappedCopy(*earlier, design));

  const bool indexed = mapping.indexes.size() > 1;
  if (design.external) {
    // The user expects a table of its own from each of these, and would write into somebody else's.
    if (request.derived) {
      return Fail(ErrorCode::kUnsupported,
                  "making an EXTERNAL table by ALTER, with LIKE or as TEMPORARY is not supported; "
                  "write its CREATE TABLE out");
    }
    CB_TRY(cells::CheckMappable(link, design));
  } else {
    CB_TRY(ChooseSplits(mapping, host, request, earlier, design));
    if (earlier && same_table) {
      CB_TRY(CheckReplaceable(link, *request.replaced, *earlier, design, indexed));
    } else {
      // A table that was just dropped may still have an HBase table of this name.
      CB_TRY(database.applier().Reconcile(design.table(), nullptr));
      CB_TRY(cells::CheckCreatable(link, design, indexed));
    }
  }

  CreatePlan plan{mapping.definition, same_table && !design.external, CaveatOf(cells)};
  plan.definition.base = EncodeDesign(design);
  return plan;
}

}  // namespace coldbase::table

#include "table/cells/double_mapping.h"

#include <fmt/format.h>

#include <algorithm>

#include "cells/row_key.h"
#include "cells/row_parser.h"
#include "db/index/index_cursor.h"
#include "format/key.h"

namespace coldbase::table {
namespace {

bool MapsACellOf(const cells::Design& design, const cells::Design& other) {
  return std::ranges::any_of(other.slots, [&](const cells::Slot& slot) {
    return !slot.family.empty() && slot.role != cells::Role::kMarker &&
           cells::IsMapped(design, {.family = slot.family, .qualifier = slot.qualifier});
  });
}

bool HaveACellInCommon(const cells::Design& first, const cells::Design& second) {
  return first.mapped() && second.mapped() && first.table() == second.table() &&
         (MapsACellOf(first, second) || MapsACellOf(second, first));
}

Status RefuseCommonRow(db::BlockReader& reader, const CellChanges& first,
                       const CellChanges& second) {
  const auto schema = second.table.SchemaOf(0);
  db::IndexCursor ours(reader, first.table.SchemaOf(0), first.layers, db::Tombstones::kShow);
  db::IndexCursor theirs(reader, schema, second.layers, db::Tombstones::kShow);
  CB_TRY(ours.Seek(""));
  while (ours.Valid()) {
    std::string_view key = ours.key();
    const std::string row_key = cells::TakeEscapedPart(key);
    std::string prefix;
    format::AppendKeyPart(prefix, *schema, 0, format::Value::Bytes(row_key));
    CB_TRY(theirs.Seek(prefix));
    if (theirs.Valid() && theirs.key().starts_with(prefix)) {
      return Fail(ErrorCode::kUnsupported,
                  fmt::format("changing row {} of HBase table {} through two SQL tables in one "
                              "transaction is not supported; commit in between",
                              cells::Quoted(row_key), first.design.table().ToString()));
    }
    CB_TRY(ours.Next());
  }
  return {};
}

}  // namespace

Status RefuseDoublyMappedChanges(db::BlockReader& reader, std::span<const CellChanges> changes) {
  for (std::size_t i = 0; i < changes.size(); ++i) {
    for (const CellChanges& later : changes.subspan(i + 1)) {
      if (HaveACellInCommon(changes[i].design, later.design))
        CB_TRY(RefuseCommonRow(reader, changes[i], later));
    }
  }
  return {};
}

}  // namespace coldbase::table

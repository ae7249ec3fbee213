#include "db/txn/double_mapping.h"

#include <fmt/format.h>

#include <algorithm>

#include "cells/row_key.h"
#include "cells/row_parser.h"
#include "db/index/index_cursor.h"
#include "format/key.h"

namespace coldbase::db {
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

Status RefuseCommonRow(Storage& storage, const CellChanges& first, const CellChanges& second) {
  const auto schema = second.table->SchemaOf(0);
  IndexCursor ours(storage.reader, first.table->SchemaOf(0), first.layers, Tombstones::kShow);
  IndexCursor theirs(storage.reader, schema, second.layers, Tombstones::kShow);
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
                              cells::Quoted(row_key), first.table->design()->table().ToString()));
    }
    CB_TRY(ours.Next());
  }
  return {};
}

}  // namespace

Status RefuseDoublyMappedChanges(Storage& storage, std::span<const CellChanges> changes) {
  for (std::size_t i = 0; i < changes.size(); ++i) {
    for (const CellChanges& later : changes.subspan(i + 1)) {
      if (HaveACellInCommon(*changes[i].table->design(), *later.table->design()))
        CB_TRY(RefuseCommonRow(storage, changes[i], later));
    }
  }
  return {};
}

}  // namespace coldbase::db

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"
#include "cells/sender.h"
#include "format/schema.h"

namespace coldbase::cells {

// Turns committed entries into HBase's mutations. Puts get the commit's timestamp and markers one
// less, so writing a commit again, or late, changes nothing. The link and the design must outlive
// it.
class Writer {
 public:
  Writer(const Link& link, const Design& design)
      : link_(link),
        design_(design),
        rows_(link, design.table()),
        entries_(link, IndexTableOf(design.table())) {}

  // For the commit with this timestamp, which is later than the last, and about this size.
  Status Begin(std::int64_t timestamp, std::uint64_t bytes);
  // `key` is the entry's in its index. A deletion has only the key's columns.
  Status WriteRow(std::string_view key, format::Row row, bool deleted);
  Status WriteEntry(std::uint32_t index_id, const format::Schema& schema, std::string_view key,
                    format::Row entry, bool deleted);
  Status Flush();

 private:
  Status WriteCell(format::Row row, bool deleted, hbase::Mutation& mutation);
  Status PutColumns(format::Row row, hbase::Mutation& mutation);
  Status DeleteColumns(hbase::Mutation& mutation);
  struct Times;
  // Makes these cells of the slot, or else all of them, those of `json`.
  Status PutObject(const Slot& slot, std::string_view json,
                   std::optional<std::set<std::string>> qualifiers, const Times& times,
                   hbase::Mutation& mutation);

  const Link& link_;
  const Design& design_;
  Sender rows_;
  Sender entries_;
  std::int64_t stamp_ = 0;
  std::uint64_t shared_bytes_ = 0;  // Of the commits that may travel together.
  bool written_ = false;            // Since the last Flush.
  std::string scratch_;
};

// The timestamp that a row asks for, if any.
std::optional<std::int64_t> OwnTimestamp(const Design& design, format::Row row);
// Refuses a row whose own timestamp HBase would hide behind a marker or a newer cell.
Status CheckNotHidden(const Link& link, const Design& design, format::Row row);

}  // namespace coldbase::cells

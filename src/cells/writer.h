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

// Turns committed entries into HBase mutations. Puts get the commit's timestamp, and delete markers
// get one less, so writing a commit twice or late changes nothing. The link and the design must
// outlive the writer.
class Writer {
 public:
  Writer(const Link& link, const Design& design)
      : link_(link),
        design_(design),
        rows_(link, design.table()),
        entries_(link, IndexTableOf(design.table())) {}

  // Starts a commit of about `bytes` bytes. Its timestamp must be later than the previous commit's.
  Status Begin(std::int64_t timestamp, std::uint64_t bytes);
  // `key` is the entry's key in its index. A tombstone has only the columns of the key.
  Status WriteRow(std::string_view key, format::Row row, bool deleted);
  Status WriteEntry(std::uint32_t index_id, const format::Schema& schema, std::string_view key,
                    format::Row entry, bool deleted);
  Status Flush();

 private:
  Status WriteCell(format::Row row, bool deleted, hbase::Mutation& mutation);
  Status PutColumns(format::Row row, hbase::Mutation& mutation);
  Status DeleteColumns(hbase::Mutation& mutation);
  struct WritePlan;
  // Makes the cells of a JSON column match `json`, by adding puts and delete markers to `mutation`.
  // Only the cells in `qualifiers` are touched. If that is nullopt, all of the slot's cells are,
  // which may need a read from HBase.
  Status PutObject(const Slot& slot, std::string_view json,
                   std::optional<std::set<std::string>> qualifiers, const WritePlan& plan,
                   hbase::Mutation& mutation);

  const Link& link_;
  const Design& design_;
  Sender rows_;
  Sender entries_;
  std::int64_t timestamp_ = 0;
  std::uint64_t buffered_bytes_ = 0;  // The size of the commits that may share one call to HBase.
  bool written_ = false;              // Something was written since the last Flush.
  std::string scratch_;
};

// Returns the timestamp that the row's :timestamp column asks for, if any.
std::optional<std::int64_t> ExplicitTimestamp(const Design& design, format::Row row);
// Refuses a row with its own timestamp if a delete marker or a newer cell in HBase would hide it.
Status CheckNotHidden(const Link& link, const Design& design, format::Row row);

}  // namespace coldbase::cells

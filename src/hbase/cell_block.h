// Cell blocks: the cells of a request or a reply, in HBase's KeyValue encoding.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/result.h"
#include "hbase/data.h"
#include "hbase/wire.h"

namespace coldbase::hbase {

inline constexpr std::size_t kMaxRowKeyBytes = 32767;

// Refuses what the encoding cannot hold, or what HBase would take to mean something else.
Status CheckRowKey(std::string_view key);
Status CheckMutation(const Mutation& mutation);

std::size_t CellBlockBytes(const Mutation& mutation);
// The mutation must have passed CheckMutation.
void AppendCells(std::string& block, const Mutation& mutation);

// Takes a reply's rows in order, without copying them.
class RowReader {
 public:
  explicit RowReader(const Reply& reply) : storage_(reply.storage), block_(reply.cell_block) {}

  // The next `cell_count` cells. Nullopt if they are damaged, or are not all of one row.
  std::optional<Row> Next(std::size_t cell_count);
  bool Finished() const { return block_.Finished(); }

 private:
  std::shared_ptr<const void> storage_;
  ByteReader block_;
};

}  // namespace coldbase::hbase

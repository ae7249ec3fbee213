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

// These refuse input that the encoding cannot hold, or that HBase would misinterpret.
Status CheckRowKey(std::string_view key);
Status CheckMutation(const Mutation& mutation);

std::size_t CellBlockBytes(const Mutation& mutation);
// The mutation must have passed CheckMutation.
void AppendCells(std::string& block, const Mutation& mutation);

// Reads a reply's rows in order, without copying them.
class RowReader {
 public:
  explicit RowReader(const Reply& reply) : storage_(reply.storage), block_(reply.cell_block) {}

  // Returns the next `cell_count` cells as a row, or nullopt if they are malformed or belong to
  // several rows.
  std::optional<Row> Next(std::size_t cell_count);
  bool Finished() const { return block_.Finished(); }

 private:
  std::shared_ptr<const void> storage_;
  ByteReader block_;
};

}  // namespace coldbase::hbase

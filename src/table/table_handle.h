// One user's handle on an open SQL table, or on one of its partitions. This is what an adapter's
// handler delegates to. It takes and gives rows in the server's record format.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "table/layout/layout.h"
#include "table/layout/row_reader.h"

namespace coldbase::table {

struct TableSize {
  std::uint64_t data_bytes = 0;
  std::uint64_t index_bytes = 0;  // Of all secondary indexes.
};

TableSize SizeOf(const db::Table& stored);

// For one thread at a time. The database and the host must outlive it.
class TableHandle {
 public:
  TableHandle(const TableLocation& location, std::shared_ptr<const Layout> layout, Host& host);
  TableHandle(const TableHandle&) = delete;
  TableHandle& operator=(const TableHandle&) = delete;

  const TableLocation& location() const { return location_; }
  const Layout& layout() const { return *layout_; }
  Host& host() const { return host_; }

  // Reading.

  // For scans and index reads.
  RowReader& reader() { return reader_; }
  // For rows by position, which the server may ask for in the middle of a scan.
  RowReader& position_reader() { return position_reader_; }
  // Null if the keys are ordered. Otherwise searches by key go through this, not to the reader.
  UnorderedSearch* unordered_search() { return search_.get(); }

  // Opens both readers, the first on this index. Does not use the network.
  void OpenReaders(db::Transaction& transaction, const ReadMode& mode, std::uint32_t index);
  void CloseReaders();
  // Says which fields later reads must put into the record.
  void SetWantedFields(const std::vector<bool>& wanted);
  // Starts a walk of the open index at a search key.
  Result<bool> Seek(Start start, KeyImage image, Byte* record);
  // The next row whose key begins with these first bytes of the server's key buffer.
  Result<bool> NextWithKey(const Byte* image, std::size_t image_bytes, Byte* record);
  // Says that the next scan needs no row outside the range, so that less is read from a base table.
  void SetNextScanRange(const KeyRange& range);
  // Comes after each read. An update or a delete applies to the row that was read last.
  void NoteRowRead(const RowReader& reader) {
    row_id_ = reader.row_id();
    written_at_ = reader.written_at();
  }

  // Positions, by which the server remembers a row to read it again. For a table with a PRIMARY KEY
  // that is the key's image, which the adapter makes. These two serve the other tables.

  std::size_t PositionBytesWithoutPrimaryKey() const;
  Status WritePositionWithoutPrimaryKey(const Byte* record, std::span<Byte> position);
  Result<bool> ReadAtPosition(const Byte* position, Byte* record);
  // Negative, zero or positive, in the order of the primary index.
  int ComparePositions(const Byte* left, const Byte* right);

  // Writing. `next_auto_increment` is one more than the new row's value, or zero.

  Status Insert(db::Transaction& transaction, const Byte* record, std::uint64_t next_auto_increment,
                bool may_defer_checks);
  // Returns false, and changes nothing, if the two records would be stored alike.
  Result<bool> Update(db::Transaction& transaction, const Byte* before, const Byte* after,
                      std::uint64_t next_auto_increment);
  Result<bool> IsSameRow(const Byte* before, const Byte* after);
  Status Delete(db::Transaction& transaction, const Byte* record);
  // After kDuplicateKey: the number of the key in the logical schema, or kNoKey.
  std::uint32_t DuplicateKey(const db::Transaction& transaction) const;
  // After kDuplicateKey: reads the row that is in the way.
  Status ReadDuplicate(db::Transaction& transaction, Byte* record);

 private:
  void EncodePosition(std::string& key, const Byte* position) const;
  // Encodes both records. The result has no `after` if they would be stored alike.
  Result<RowChange> EncodeUpdate(const Byte* before, const Byte* after);
  Status Write(db::Transaction& transaction, const RowChange& change);
  std::size_t primary_key_parts() const { return layout_->mapping().indexes.front().parts.size(); }

  const TableLocation location_;
  const std::shared_ptr<const Layout> layout_;
  Host& host_;
  const std::unique_ptr<RowEncoder> new_row_encoder_;
  const std::unique_ptr<RowEncoder> old_row_encoder_;
  RowReader reader_;
  RowReader position_reader_;
  const std::unique_ptr<UnorderedSearch> search_;
  const bool has_primary_key_;
  std::uint64_t row_id_ = 0;
  std::int64_t written_at_ = 0;
  std::string key_;
  std::string other_key_;
};

}  // namespace coldbase::table

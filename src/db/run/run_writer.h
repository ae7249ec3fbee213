#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/thread_pool.h"
#include "db/run/block_cache.h"
#include "db/run/run.h"
#include "db/settings.h"
#include "format/data_block_builder.h"
#include "format/envelope.h"
#include "store/store.h"

namespace coldbase::db {

// Blocks that wait to go to the store together.
class UnsentBlocks {
 public:
  void Add(const BlockAddress& address, std::string_view sealed);
  void Take(UnsentBlocks& other);
  bool IsFullBatch() const;
  Status Send(store::Store& store, const Settings& settings);

 private:
  std::vector<store::Block> chunks_;
  std::size_t bytes_ = 0;
};

// Streams entries into a run, in memory that does not grow with the run. While one block fills,
// other threads encode the previous block and send earlier ones, so a failure may be reported by a
// later call. After a failure the writer is unusable, but a run that Finish returned earlier stays
// valid.
class RunWriter {
 public:
  RunWriter(store::Store& store, const Settings& settings, format::Schema schema, ReservedId id);
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;

  // Keys must ascend strictly.
  Status Add(std::string_view key, format::Row row, bool deleted);

  bool empty() const { return run_.entries == 0; }
  const std::string& first_key() const { return run_.first_key; }
  const std::string& last_key() const { return run_.last_key; }

  // Stores the pending blocks, and returns a run of all entries added so far. There must be at
  // least one. More entries may be added afterwards, and the next Finish then returns a longer run
  // with the same id. With `later`, the last blocks may be left there for the caller to send.
  Result<Run> Finish(UnsentBlocks* later = nullptr);

 private:
  struct Level {
    Directory entries;
    std::size_t bytes = 0;
  };

  // Encodes `full_`.
  void CloseDataBlock();
  Status SendInBackground();
  format::DirectoryEntry WriteDirectory(const Directory& entries);
  format::BlockHandle QueueBlock(format::Kind kind, std::string_view payload);
  // Returns the size of the envelope.
  std::size_t Queue(const BlockAddress& address, format::Kind kind, std::string_view payload);

  store::Store& store_;
  const Settings& settings_;
  const format::Schema schema_;
  format::DataBlockBuilder builder_;
  Run run_;

  // The `encoding_` task owns these members until it has been awaited.
  format::DataBlockBuilder full_;
  std::uint64_t next_ordinal_ = 0;
  std::uint64_t stored_bytes_ = 0;
  std::vector<Level> levels_;  // The open directory of each level, the lowest first.
  UnsentBlocks unsent_;
  Task<Status> sending_;

  // Declared last, so that the task ends before the members that it uses are destroyed.
  Task<Status> encoding_;
};

}  // namespace coldbase::db

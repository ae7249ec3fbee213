// Writes a new generation of a cold part, and checks it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/scan/scan.h"
#include "db/transaction.h"
#include "table/table_handle.h"
#include "table/tiered/tier.h"

namespace coldbase::table {

// Reads a generation outside any statement, without regard to tombstones. For one thread at a time.
class GenerationReader final : private Host {
 public:
  using Visit = std::function<Status(const Byte* record)>;

  GenerationReader(const TableLocation& location, std::shared_ptr<const Layout> layout);

  // The record holds the row that was read last.
  Byte* record() { return reinterpret_cast<Byte*>(record_.data()); }
  TableHandle& handle() { return handle_; }

  // Looks for a row by the whole unique key of that index.
  Result<bool> Find(std::uint32_t index, std::string_view key);
  // Visits the rows in the order of the primary key. `scan` may be null, or leave rows out.
  Status ForEachRow(db::Scan* scan, const Visit& visit);

 private:
  // Cold parts are PACKED, and that layout never needs the server's text.
  std::string ReadText(std::uint32_t /*field*/, const Byte* /*record*/) override { return {}; }
  bool WriteText(std::uint32_t /*field*/, std::string_view /*text*/, Byte* /*record*/) override {
    return false;
  }
  bool IsKilled() override { return false; }

  void Open(std::uint32_t index);

  db::Transaction transaction_;
  TableHandle handle_;
  std::string record_;
  std::optional<std::uint32_t> open_index_;
};

// For one thread at a time. Nothing that it does is visible until Tier::Switch or Tier::Propose.
class GenerationBuilder {
 public:
  // The new generation starts with the rows of `base`, which must fit the layout, and with its
  // epoch and its sets. `progress` is called for each row, and can stop the work. `new_indexes` are
  // those that the layout has, and `base` lacks.
  static Result<std::unique_ptr<GenerationBuilder>> Start(
      Tier& tier, std::shared_ptr<const Layout> layout, const Generation& base, Progress progress,
      const std::vector<db::BuiltIndex>& new_indexes = {});
  // The same for a `base` with no rows. The new generation starts with the runs of that table,
  // which must fit the layout. Add must then be given each of its rows, and writes none of them.
  static Result<std::unique_ptr<GenerationBuilder>> StartWithRunsOf(
      const db::TableRef& table, Tier& tier, std::shared_ptr<const Layout> layout,
      const Generation& base, Progress progress);
  // Use Start.
  GenerationBuilder(const TableLocation& location, std::shared_ptr<const Layout> layout,
                    BuiltGeneration built, Progress progress);

  // Reads the rows of `base`.
  GenerationReader& base_rows() { return reader_; }
  // All removals come before the first Add. The record is one that base_rows() has read.
  Status Remove(const Byte* record);
  // After kDuplicateKey from this or from Finish, the builder is of no further use.
  Status Add(const Byte* record);
  // Commits the rows to the store, reads them back past the cache, and compacts.
  Result<BuiltGeneration> Finish();

  // After kDuplicateKey: reads one of the two rows, and returns the key of the logical schema.
  Result<std::uint32_t> ReadDuplicate(Byte* record);

 private:
  static Result<std::unique_ptr<GenerationBuilder>> Create(
      db::TableId source, Tier& tier, std::shared_ptr<const Layout> layout, const Generation& base,
      Progress progress, const std::vector<db::BuiltIndex>& new_indexes = {});
  Status CommitAndCheck();
  Status CheckNewRuns(const db::Table& before, const db::Table& after) const;
  Status CheckAdoptedRuns() const;

  const TableLocation location_;
  const std::shared_ptr<const Layout> layout_;
  const Progress progress_;
  GenerationReader reader_;
  const std::unique_ptr<RowEncoder> encoder_;
  db::Transaction transaction_;
  BuiltGeneration built_;
  FilterBatch keys_;
  bool adopts_runs_ = false;
  std::vector<std::uint64_t> added_checksums_;
  std::string key_;
};

// Reads every block of the generation past the cache. Fails with kCorrupt unless its indexes agree
// with its rows, and its rows with the count and the checksums that the side table has.
Status CheckGeneration(Tier& tier, std::shared_ptr<const Layout> layout,
                       const Generation& generation, const Progress& progress);

}  // namespace coldbase::table

// The interface between a SQL table and the way in which its rows are stored.
//
// It has two implementations. PACKED (table/packed) keeps rows in the store's compressed runs.
// CELLS (table/cells) keeps each row as an HBase row, which other programs can read and write.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/database.h"
#include "db/transaction.h"
#include "table/layout/alter_request.h"
#include "table/layout/key_search.h"
#include "table/layout/row_decoder.h"
#include "table/layout/row_encoder.h"
#include "table/layout/row_mapping.h"

namespace coldbase::table {

class RowReader;

// A table in a database, under the definition with which it was opened.
struct TableLocation {
  db::Database* database = nullptr;
  db::TableRef ref;

  // The newest state of the table that this server knows, without using the network. Fails with
  // kTableChanged if the table has been dropped or redefined.
  Result<std::shared_ptr<const db::Table>> Resolve() const;
};

// An insert has no `before`, and a delete has no `after`.
struct RowChange {
  db::IndexEntries before;
  db::IndexEntries after;
  std::uint64_t next_auto_increment = 0;  // One more than the new row's value, or zero.
  bool may_defer_checks = false;          // A load may look for duplicates when it ends.
  std::int64_t written_at = 0;            // As RowReader::written_at gave it for the old row.
};

// What a new table needs to know of the statement that makes it.
struct CreateRequest {
  std::string default_name;             // Such as "shop.orders.p1", for an HBase table of its own.
  const db::Table* replaced = nullptr;  // The table of which an ALTER makes this a copy.
  bool partition = false;
  bool derived = false;  // It comes from ALTER, LIKE or TEMPORARY, not from a plain CREATE TABLE.
  // Fails unless the user may reach files and tables outside the server, for the option named.
  std::function<Status(const char* option)> check_file_privilege;
  std::function<Result<std::string>(const std::string& path)> read_file;
};

struct CreatePlan {
  db::TableDefinition definition;
  // The replaced table still has this table's HBase table, so that can be built only afterwards.
  bool waits_for_base_table = false;
  std::string_view caveat;  // For the user. It may be empty.
};

// Long work reports how many entries it has done since the last call, and stops on an error.
using Progress = std::function<Status(std::uint64_t entries)>;

// Fails if another program has written to a table since an ALTER began to copy it.
using CopyCheck = std::function<Status(const Progress&)>;

// It never changes, so all the handlers of a table share one. The objects that it makes must not
// outlive it.
class Layout {
 public:
  struct Capabilities {
    // Rows are in immutable blocks. So reads can use a snapshot, a scan can filter and aggregate
    // whole blocks, and the journal's row count is exact.
    bool immutable_blocks = false;
    // The PRIMARY KEY is stored in its own order. Otherwise searches need an UnorderedSearch.
    bool ordered_keys = true;
    // Rows are keyed by a row id that the engine hands out.
    bool hidden_key = false;
    // Other programs may have written what SQL does not show, so a copy needs
    // CheckCopyLosesNothing.
    bool copy_may_lose_data = false;
  };

  Layout(RowMapping mapping, const Capabilities& capabilities)
      : mapping_(std::move(mapping)), capabilities_(capabilities) {}
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  virtual ~Layout() = default;

  const RowMapping& mapping() const { return mapping_; }
  const TableSpec& spec() const { return *mapping_.spec; }
  const db::TableDefinition& definition() const { return mapping_.definition; }
  const Capabilities& capabilities() const { return capabilities_; }

  // Rows and keys.

  virtual std::unique_ptr<RowEncoder> NewEncoder(Host& host) const = 0;
  virtual std::unique_ptr<RowDecoder> NewDecoder(Host& host) const = 0;
  // Returns null if the keys are ordered.
  virtual std::unique_ptr<UnorderedSearch> NewUnorderedSearch(Host& host,
                                                              RowReader& reader) const = 0;
  // Sets `key` to what the stored keys that match the image begin with.
  virtual void EncodeSearchKey(std::string& key, Host& host, std::uint32_t index,
                               KeyImage image) const;
  // The bound as a stored key of that index. It is empty for an open end.
  std::string EncodeBound(Host& host, std::uint32_t index,
                          const std::optional<KeyBound>& bound) const;
  // Whether a row cannot be found again without this field, so that every read must fetch it.
  virtual bool IsAlwaysRead(std::uint32_t field) const = 0;
  // The most bytes that a key of the primary index takes, in a table with no PRIMARY KEY.
  virtual std::uint64_t MaxImplicitKeyBytes() const = 0;
  // Fails with kCorrupt if a record that was read under this key of the primary index belongs under
  // another.
  virtual Status CheckRowKey(const Byte* record, std::string_view key) const = 0;

  virtual Status Write(const TableLocation& table, db::Transaction& transaction,
                       const RowChange& change) const = 0;

  // Statistics for the optimizer.

  // The fewest rows that the optimizer should expect, whatever the journal has counted.
  virtual std::uint64_t MinEstimatedRows() const = 0;
  // Element i is how many rows share one value of the first i + 1 parts. Does not use the network.
  virtual std::vector<double> EstimateRowsPerKey(const db::Table& stored,
                                                 std::uint32_t index) const = 0;
  // `table_rows` is the estimate for the whole table.
  virtual Result<std::uint64_t> EstimateRowsInRange(const TableLocation& table,
                                                    db::Transaction& transaction, Host& host,
                                                    std::uint32_t index, const KeyRange& range,
                                                    std::uint64_t table_rows) const = 0;

  // DDL and maintenance.

  // Whether the table's options, too, are those that the stored definition was made with.
  virtual bool MatchesOptions() const = 0;
  virtual Result<CreatePlan> PlanCreate(db::Database& database, Host& host,
                                        const CreateRequest& request) const = 0;
  // The definition under which the stored rows are those of the altered table. Returns nullopt if
  // there is none, so that the table must be copied.
  virtual Result<std::optional<db::TableDefinition>> PlanInstantAlter(
      const AlterRequest& request) const = 0;
  // Refuses an instant ALTER whose effect is unlikely to be what the user meant.
  virtual Status CheckInstantAlter(const AlterRequest& request) const = 0;
  // Readies whatever lies outside the journal for a definition that has just been proposed.
  virtual Status PrepareInstantAlter(const TableLocation& table, const db::TableDefinition& planned,
                                     const Progress& progress) const = 0;
  // For an ALTER that is about to copy the table. Fails if the table holds data that SQL does not
  // show. The ALTER must call the returned check when the copy is complete.
  virtual Result<CopyCheck> CheckCopyLosesNothing(const TableLocation& table,
                                                  const Progress& progress) const = 0;
  // Rewrites the table without its old versions and tombstones, for OPTIMIZE TABLE.
  virtual Status Compact(const TableLocation& table, const Progress& progress) const = 0;
  // For how many seconds a row lives after it was written. Zero if rows do not expire.
  virtual std::uint64_t lifetime_s() const = 0;

 private:
  const RowMapping mapping_;
  const Capabilities capabilities_;
};

// Hands the change to the transaction as it is.
Status ApplyChange(const db::TableRef& ref, db::Transaction& transaction, const RowChange& change);

}  // namespace coldbase::table

#include "store/hbase_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <deque>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "hbase/client.h"
#include "store/hbase_tables.h"

namespace coldbase::store {
namespace {

using hbase::Mutation;

// A deleted block's key is never reused, so the delete marker covers all timestamps. Then neither a
// slow clock nor a delayed put can leave the block behind.
constexpr std::int64_t kEndOfTime = hbase::kServerTime - 1;

hbase::Selection Select(std::initializer_list<std::string_view> qualifiers) {
  return {{std::string(kFamily), {qualifiers.begin(), qualifiers.end()}}};
}

// A group of blocks is one HBase row. The rest of a block's key ends the qualifier of its cell.
std::string_view RowOf(std::string_view key) { return key.substr(0, kGroupKeyBytes); }

std::string QualifierOf(std::string_view key) {
  return std::string(kBytesColumn).append(key.substr(RowOf(key).size()));
}

Status CheckNamespace(std::string_view name) {
  const bool valid_characters = std::ranges::all_of(
      name, [](char letter) { return letter == '_' || (letter > 0 && std::isalnum(letter) != 0); });
  if (!name.empty() && name.size() <= 255 && valid_characters && name != "hbase") return {};
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("'{}' cannot be the HBase namespace: use 1 to 255 letters, digits and "
                          "underscores, other than 'hbase'",
                          name));
}

class HBaseStore final : public Store {
 public:
  HBaseStore(const Location& location, std::unique_ptr<hbase::Client> client)
      : description_(fmt::format("namespace {} at {}", location.hbase_namespace,
                                 location.hbase_uri.substr(0, location.hbase_uri.find('?')))),
        tables_(location.hbase_namespace),
        read_only_(location.read_only),
        durability_(location.sync_writes ? hbase::Durability::kSynced
                                         : hbase::Durability::kFlushed),
        client_(std::move(client)),
        cluster_{*client_, location.hbase_namespace, durability_} {}

  std::string Describe() const override { return description_; }
  const Cluster* cluster() const override { return &cluster_; }

  Status Prepare(Deadline deadline) override {
    return (read_only_ ? FindTables : PrepareTables)(*client_, tables_, deadline);
  }

  Status PutBlocks(std::span<const Block> blocks, Deadline deadline) override {
    std::vector<Mutation> puts;
    std::deque<std::string> qualifiers;
    std::size_t put_bytes = 0;
    for (const Block& block : blocks) {
      put_bytes += block.bytes.size();
      if (puts.empty() || puts.back().row != RowOf(block.key) || put_bytes > kMaxValueBytes) {
        puts.push_back({.row = RowOf(block.key)});
        put_bytes = block.bytes.size();
      }
      puts.back().cells.push_back(
          {kFamily, qualifiers.emplace_back(QualifierOf(block.key)), block.bytes});
    }
    return client_->Mutate(tables_.blocks, puts, durability_, deadline);
  }

  Result<std::vector<std::optional<std::string>>> GetBlocks(std::span<const std::string> keys,
                                                            Deadline deadline) override {
    // One request has one set of columns. It nearly always wants the same ones of every row.
    std::vector<std::string_view> row_keys;
    std::set<std::string> qualifiers;
    for (const std::string& key : keys) {
      if (row_keys.empty() || row_keys.back() != RowOf(key)) row_keys.push_back(RowOf(key));
      qualifiers.insert(QualifierOf(key));
    }
    const hbase::Selection columns{{std::string(kFamily), {qualifiers.begin(), qualifiers.end()}}};
    CB_ASSIGN(std::vector<hbase::Row> rows,
              client_->Get(tables_.blocks, row_keys, columns, deadline));
    std::vector<std::optional<std::string>> values(keys.size());
    for (std::size_t i = 0, row = 0; i < keys.size(); ++i) {
      // Each reply is freed as soon as its last block has been copied.
      if (RowOf(keys[i]) != row_keys[row]) rows[row++] = {};
      // HBase sorts a row's cells, and a block can have thousands.
      const std::string qualifier = QualifierOf(keys[i]);
      const auto cell = std::ranges::lower_bound(rows[row].cells, std::string_view(qualifier), {},
                                                 &hbase::Cell::qualifier);
      if (cell != rows[row].cells.end() && cell->qualifier == qualifier) values[i] = cell->value;
    }
    return values;
  }

  Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                              Deadline deadline) override {
    hbase::Scanner scanner = client_->OpenScanner(
        tables_.blocks, {.from = std::string(start), .keys_only = true, .limit = limit});
    std::vector<std::string> keys;
    while (true) {
      CB_ASSIGN(const std::vector<hbase::Row> rows, scanner.Next(deadline));
      if (rows.empty()) return keys;
      for (const hbase::Row& row : rows) keys.emplace_back(row.key);
    }
  }

  Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) override {
    std::vector<Mutation> deletes;
    deletes.reserve(keys.size());
    for (const std::string& key : keys) {
      deletes.push_back(
          {.kind = Mutation::Kind::kDeleteRow, .row = RowOf(key), .delete_up_to = kEndOfTime});
    }
    return client_->Mutate(tables_.blocks, deletes, durability_, deadline);
  }

  Result<std::vector<std::optional<Slot>>> ReadSlots(std::span<const std::string> names,
                                                     Deadline deadline) override {
    CB_ASSIGN(const auto rows, Get(tables_.journal, names, slot_columns_, deadline));
    std::vector<std::optional<Slot>> slots(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i].cells.empty()) continue;
      const hbase::Cell* const tag = rows[i].Find(kFamily, kTagColumn);
      const hbase::Cell* const body = rows[i].Find(kFamily, kBodyColumn);
      if (tag == nullptr || body == nullptr || tag->value.empty()) {
        return Fail(ErrorCode::kCorrupt, fmt::format("row {} of HBase table {} has lost a cell",
                                                     Hex(names[i]), tables_.journal.ToString()));
      }
      slots[i] = Slot{std::string(tag->value), std::string(body->value)};
    }
    return slots;
  }

  Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                            Deadline deadline) override {
    CB_ASSIGN(const auto rows, Get(tables_.journal, names, tag_column_, deadline));
    std::vector<std::string> tags(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (const hbase::Cell* tag = rows[i].Find(kFamily, kTagColumn)) tags[i] = tag->value;
    }
    return tags;
  }

  // HBase compares and writes under the row's lock, and stamps both cells with the later of its
  // clock and the old tag's timestamp. Among equal timestamps the last write wins. So no clock can
  // bring an old slot back, provided that slots are written only here and are never deleted.
  Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag, const Slot& slot,
                        Deadline deadline) override {
    const Mutation put{
        .row = name, .cells = {{kFamily, kBodyColumn, slot.body}, {kFamily, kTagColumn, slot.tag}}};
    return client_->MutateIf(tables_.journal, {kFamily, kTagColumn, expected_tag}, put, durability_,
                             deadline);
  }

 private:
  Result<std::vector<hbase::Row>> Get(const hbase::TableName& table,
                                      std::span<const std::string> keys,
                                      const hbase::Selection& columns, Deadline deadline) {
    const std::vector<std::string_view> views(keys.begin(), keys.end());
    return client_->Get(table, views, columns, deadline);
  }

  const std::string description_;
  const HBaseTables tables_;
  const bool read_only_;
  const hbase::Durability durability_;
  const hbase::Selection tag_column_ = Select({kTagColumn});
  const hbase::Selection slot_columns_ = Select({kBodyColumn, kTagColumn});
  const std::unique_ptr<hbase::Client> client_;
  const Cluster cluster_;
};

}  // namespace

Result<std::unique_ptr<Store>> MakeHBaseStore(const Location& location) {
  CB_TRY(CheckNamespace(location.hbase_namespace));
  CB_ASSIGN(auto client, hbase::Client::Create(location.hbase_uri));
  return std::make_unique<HBaseStore>(location, std::move(client));
}

}  // namespace coldbase::store

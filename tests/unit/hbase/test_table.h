// A table on the real cluster, and short ways to fill and read it.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "hbase/client.h"
#include "support/hbase_cluster.h"

namespace coldbase::hbase {

inline constexpr Durability kSynced = Durability::kSynced;

using Keys = std::vector<std::string>;

inline std::string Key(int number) { return fmt::format("row{:05}", number); }

inline Keys KeysBetween(int from, int to) {
  Keys keys;
  for (int number = from; number < to; ++number) keys.push_back(Key(number));
  return keys;
}

inline Mutation Put(std::string_view row, std::string_view value) {
  return {.row = row, .cells = {{"f", "a", value}}};
}

inline std::string ValueOf(const Row& row) {
  const Cell* const cell = row.Find("f", "a");
  return cell == nullptr ? "absent" : std::string(cell->value);
}

// Has the families `f` and `g`.
class TestTable {
 public:
  explicit TestTable(const Keys& split_keys = {}) {
    Must(admin().CreateNamespace(name.space, Patiently()));
    Must(admin().CreateTable({.name = name, .families = {{"f", {}}, {"g", {}}}}, split_keys,
                             Patiently()));
  }

  Client& client() const { return space.client(); }
  Admin admin() const { return client().admin(); }
  std::vector<Region> Regions() const { return Must(admin().ListRegions(name, Patiently())); }

  // Gives each row three cells that hold its key.
  void Fill(const Keys& keys) const {
    std::vector<Mutation> puts;
    for (const std::string& key : keys) {
      puts.push_back({.row = key, .cells = {{"f", "a", key}, {"f", "b", key}, {"g", "a", key}}});
    }
    Must(client().Mutate(name, puts, Durability::kFlushed, Patiently()));
  }

  std::string Read(std::string_view key) const {
    return ValueOf(Must(client().Get(name, key, {}, Patiently())));
  }

  const ScratchNamespace space;
  const TableName name{space.name(), "t"};
};

// Takes the next rows of a filled table, and checks that each is whole. False at the end.
inline bool Advance(Scanner& scanner, Keys& keys) {
  const std::vector<Row> rows = Must(scanner.Next(Patiently()));
  for (const Row& row : rows) {
    keys.emplace_back(row.key);
    EXPECT_EQ(row.cells.size(), 3) << row.key;
    for (const Cell& cell : row.cells) EXPECT_EQ(cell.value, row.key);
  }
  return !rows.empty();
}

inline Keys Drain(Scanner& scanner, Keys keys = {}) {
  while (Advance(scanner, keys)) {
  }
  return keys;
}

inline Keys ScanAll(Client& client, const TableName& table, const Scan& scan) {
  Scanner scanner = client.OpenScanner(table, scan);
  return Drain(scanner);
}

inline Keys Reversed(const Keys& keys) { return {keys.rbegin(), keys.rend()}; }

}  // namespace coldbase::hbase

#include "db/harness.h"

#include <array>
#include <filesystem>

#include "format/row.h"

namespace coldbase::db {
namespace {

using format::Value;

Value ToValue(const std::optional<std::uint64_t>& number) {
  return number ? Value::Integer(*number) : Value::Null();
}

std::optional<std::uint64_t> FromValue(const Value& value) {
  return value.null ? std::nullopt : std::optional(value.integer);
}

std::string Encode(std::uint32_t index, format::Row entry) {
  std::string bytes;
  format::AppendRow(bytes, ItemTable().indexes[index].schema, entry, false);
  return bytes;
}

class Entries {
 public:
  explicit Entries(const Item& item) {
    for (std::uint32_t index = 0; index < kIndexes; ++index) {
      rows_[index] = values_[index] = item.Entry(index);
    }
  }
  IndexEntries rows() const { return rows_; }

 private:
  std::array<std::vector<Value>, kIndexes> values_;
  std::array<format::Row, kIndexes> rows_;
};

}  // namespace

std::vector<Value> Item::Entry(std::uint32_t index) const {
  if (index != kPrimary) return {ToValue(index == kByGroup ? group : code), Value::Integer(id)};
  return {Value::Integer(id), ToValue(group), ToValue(code), Value::Bytes(text)};
}

std::string Item::Key(std::uint32_t index, std::size_t parts) const {
  const format::Schema& schema = ItemTable().indexes[index].schema;
  std::string key;
  format::AppendKey(key, schema, Entry(index), std::min(parts, schema.key.size()));
  return key;
}

std::ostream& operator<<(std::ostream& out, const Item& item) {
  return out << item.id << '/' << testing::PrintToString(item.group) << '/'
             << testing::PrintToString(item.code) << '/' << item.text.substr(0, 20);
}

const TableDefinition& ItemTable() {
  static const TableDefinition kTable = [] {
    const format::Column number;
    const format::Column nullable{.nullable = true};
    const format::Column bytes{.kind = format::ColumnKind::kBytes};
    TableDefinition table;
    table.indexes = {{{{number, nullable, nullable, bytes}, {{0}}}, 1, {0}},
                     {{{nullable, number}, {{0, true}, {1}}}, 0, {1}},
                     {{{nullable, number}, {{0}, {1}}}, 1, {1}}};
    return table;
  }();
  return kTable;
}

Items Numbered(std::uint64_t first, std::uint64_t end) {
  Items items;
  for (std::uint64_t id = first; id < end; ++id) items.push_back({id, id % 5, id, "numbered"});
  return items;
}

Contents ContentsOf(const Items& items, std::uint32_t index) {
  Contents contents;
  for (const Item& item : items) contents[item.Key(index)] = Encode(index, item.Entry(index));
  return contents;
}

std::string EntryAt(IndexCursor& cursor, std::uint32_t index) {
  std::vector<Value> entry;
  Must(cursor.ReadAll(entry));
  return Encode(index, entry);
}

std::vector<std::string> BlockKeys(store::Store& store, BlockSpace space) {
  auto keys = Must(store.ListBlocks("", 100'000, Settings().NewDeadline()));
  std::erase_if(keys, [&](const std::string& key) {
    return BlockAddress::FromChunkKey(key).value().space != space;
  });
  return keys;
}

Server::Server(store::Store& store, bool shared) : store_(store) {
  settings.shared = shared;
  settings.write_buffer_bytes = 4000;
  settings.memory_table_bytes = 8000;
  settings.reclaim_delay_ms = 0;
  settings.ring_slots = 16;
  settings.inline_bytes = 400;
  settings.row_lock_bytes = 8000;
  settings.directory_entries = 3;
  settings.background = false;
  std::filesystem::create_directories(directory_.path());
  Start();
}

void Server::Start() {
  database_ = Must(Database::Open(std::make_unique<FaultyStore>(store_, faults), settings,
                                  directory_.path() / "local"));
}

void Server::Kill() {
  faults.down = true;
  Stop();
  faults.down = false;
}

void Server::Restart() {
  Stop();
  Start();
}

void Server::Create(const std::string& name) { Must(database_->CreateTable(name, ItemTable(), 0)); }

void Server::Load(const Items& items, const std::string& name) {
  Client client(*this, name);
  Must(client.AddAll(items));
  Must(client.Commit());
}

Result<Items> Server::Read(const std::string& name) {
  CB_TRY(database_->Sync());
  CB_ASSIGN(const auto table, database_->OpenTable(name));
  Client client(*this, name);
  CB_ASSIGN(Items items, client.Rows());
  EXPECT_EQ(table->rows, items.size());
  for (const std::uint32_t index : {kByGroup, kByCode}) {
    CB_ASSIGN(const Contents contents, client.Scan(index));
    EXPECT_EQ(contents, ContentsOf(items, index)) << "index " << index;
  }
  return items;
}

void Server::Upkeep() {
  Must(database_->Sync());
  for (bool more = true; more;) {
    more = Must(database_->Tidy()) || Must(database_->merger().MergeOne(nullptr));
  }
}

void Server::Compact() { Must(database_->merger().MergeAll(Client(*this).table(), nullptr)); }

void Server::LapRing() {
  for (std::uint64_t entry = 0; entry <= settings.ring_slots; ++entry) {
    Must(database_->storage().reservations.Reserve(1));
  }
}

Client::Client(Server& server, const std::string& name) : Transaction(server.database()) {
  const auto table = Must(server.database().OpenTable(name));
  table_ = {table->id, table->defined_at};
  lock_wait().timeout = {};
}

Status Client::Add(const Item& item, bool may_defer) {
  return Insert(table_, Entries(item).rows(), 0, may_defer);
}

Status Client::AddAll(const Items& items, bool may_defer) {
  for (const Item& item : items) CB_TRY(Add(item, may_defer));
  return {};
}

Status Client::Change(const Item& old_item, const Item& new_item) {
  CB_TRY(LockRow(old_item.id));
  return Update(table_, Entries(old_item).rows(), Entries(new_item).rows(), 0);
}

Status Client::Remove(const Item& item) {
  CB_TRY(LockRow(item.id));
  return Delete(table_, Entries(item).rows());
}

Status Client::LockRow(std::uint64_t id, LockMode mode) {
  CB_TRY(Lock(table_, kPrimary, Item{id}.Key(kPrimary), mode));
  return {};
}

Result<Items> Client::Rows(View view) {
  CB_ASSIGN(const auto cursor, Read(table_, kPrimary, view));
  Items items;
  std::vector<Value> row;
  CB_TRY(cursor->Seek(""));
  while (cursor->Valid()) {
    CB_TRY(cursor->ReadAll(row));
    items.push_back(
        {row[0].integer, FromValue(row[1]), FromValue(row[2]), std::string(row[3].bytes)});
    CB_TRY(cursor->Next());
  }
  return items;
}

Result<Contents> Client::Scan(std::uint32_t index, View view) {
  CB_ASSIGN(const auto cursor, Read(table_, index, view));
  Contents contents;
  CB_TRY(cursor->Seek(""));
  while (cursor->Valid()) {
    EXPECT_TRUE(contents.empty() || contents.rbegin()->first < cursor->key());
    const std::string key(cursor->key());
    contents[key] = EntryAt(*cursor, index);
    CB_TRY(cursor->Next());
  }
  return contents;
}

}  // namespace coldbase::db

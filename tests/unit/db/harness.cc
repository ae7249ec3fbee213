#include "db/harness.h"

#include <filesystem>

#include <set>

namespace coldbase::db {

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
  settings.memtable_bytes = 8000;
  settings.page_bytes = 256;
  settings.reclaim_delay_ms = 0;
  settings.orphan_retention_ms = 0;
  settings.identity_lease_ms = 200;
  settings.read_lease_ms = 0;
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

void Server::Create(const std::string& name) {
  Must(database_->ddl().CreateBareTable(name, ItemTable(), 0, false));
}

Status Server::Rename(const std::vector<std::pair<std::string, std::string>>& steps) {
  std::set<std::string> names;
  for (const auto& [from, to] : steps) names.insert({from, to});
  DdlRequest request{.kind = DdlKind::kRename};
  for (const std::string& name : names) request.claims.push_back({name});
  CB_ASSIGN(const auto ddl, database_->ddl().Begin(std::move(request), {}));
  Status renamed;
  for (const auto& [from, to] : steps) {
    if (renamed) renamed = ddl->RenameWholeTable(from, to);
  }
  CB_TRY(database_->ddl().End(*ddl));
  return renamed;
}

void Server::Load(const Items& items, const std::string& name, const std::string& partition) {
  Client client(*this, name, partition);
  Must(client.AddAll(items));
  Must(client.Commit());
}

Result<Items> Server::ReadPartition(const PartitionPath& path) {
  CB_TRY(database_->Sync());
  CB_ASSIGN(const auto table, database_->OpenTable(path.table, path.partition));
  Client client(*this, path.table, path.partition);
  CB_ASSIGN(Items items, client.Rows());
  EXPECT_EQ(table->rows, items.size());
  for (const std::uint32_t index : {kByGroup, kByCode}) {
    CB_ASSIGN(const Contents contents, client.Scan(index));
    EXPECT_EQ(contents, ContentsOf(items, index)) << "index " << index;
  }
  return items;
}

void Server::RunMaintenance() {
  Must(database_->Sync());
  for (bool more = true; more;) {
    more = Must(database_->RunMaintenance()) || Must(database_->compactor().CompactOne(nullptr));
  }
}

void Server::Compact() { Must(database_->compactor().CompactAll(Client(*this).table(), nullptr)); }

void Server::LapRing() {
  for (std::uint64_t entry = 0; entry <= settings.ring_slots; ++entry) {
    Must(database_->runs().reservations().Reserve(1));
  }
}

Client::Client(Server& server, const std::string& name, const std::string& partition)
    : Transaction(server.database()) {
  const auto table = Must(server.database().OpenTable(name, partition));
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
  return ReadItems(*cursor);
}

Result<Contents> Client::Scan(std::uint32_t index, View view) {
  CB_ASSIGN(const auto cursor, Read(table_, index, view));
  return ReadContents(*cursor, index);
}

}  // namespace coldbase::db

#include "db/simulation/client.h"

#include <fmt/core.h>

#include "db/ddl/drops.h"
#include "db/simulation/network.h"

namespace coldbase::db::simulation {
namespace {

// AUTO_INCREMENT values start among these ids, and rise past them.
constexpr std::uint64_t kIds = 10;
constexpr std::uint64_t kCodes = 16;

TableRef RefOf(const Table& table) { return {table.id, table.defined_at}; }

std::vector<TableRef> TablesOf(const Catalog& catalog) {
  std::vector<TableRef> tables;
  catalog.sql_tables.ForEach([&](const std::string& /*name*/, const auto& table) {
    tables.push_back(RefOf(*catalog.Find(table->partitions.front().table)));
  });
  return tables;
}

}  // namespace

Client::Client(Server& server)
    : server_(server),
      stage_(server.stage()),
      dice_(stage_.dice),
      referee_(server.referee()),
      database_(server.database()) {}

void Client::Work() {
  while (server_.up()) {
    --stage_.actions_left;
    const Status status = Act();
    if (!status) referee_.Excuse(status.error());
    server_.Rest(status.Is(ErrorCode::kUnreachable) ? kLease : dice_.AnyScale(stage_.pace));
  }
}

Status Client::Act() {
  const std::uint64_t choice = dice_.Below(100);
  if (choice < 52) return Transact();
  if (choice < 62) return Load();
  if (choice < 66) return Purge();
  if (choice < 80) return Read(false);
  if (choice < 84) return Alter();
  if (choice < 86) return Undrop();
  if (choice < 89) return Optimize();
  if (choice < 92) return Truncate();
  if (choice < 94) return DropTable(AnyName());
  const std::string from = AnyName();
  return Rename(from, from == "c" ? dice_.OneOf({"a", "b"}) : "c");
}

std::string Client::AnyName() { return dice_.OneOf({"a", "a", "a", "a", "a", "b", "b", "c"}); }

Item Client::AnyItem() {
  Item item{.id = 1 + dice_.Below(kIds), .text = std::to_string(dice_.Any())};
  if (!dice_.OneIn(4)) item.group = dice_.Below(3);
  if (dice_.OneIn(2)) item.code = dice_.Below(kCodes);
  return item;
}

Result<TableRef> Client::Open(const std::string& name) {
  auto table = database_.OpenTable(name);
  if (table.Is(ErrorCode::kNoSuchTable) && name != "c") {
    if (Status made = Create(name); !made && !made.Is(ErrorCode::kAlreadyExists)) {
      return Fail(made.error());
    }
    table = database_.OpenTable(name);
  }
  if (!table) return Fail(table.error());
  return RefOf(**table);
}

Result<Snapshot> Client::Sync() {
  const Snapshot known = database_.Current();
  const Referee::Floor floor = referee_.FloorOf(database_.server());
  CB_ASSIGN(Snapshot state, database_.Sync());
  referee_.CheckCatalog(floor, *state);
  if (known && known->number + stage_.ring_slots < floor.entry) stage_.Note("reader lapped");
  return state;
}

Status Client::Read(bool thorough) {
  if (thorough || dice_.OneIn(2)) CB_TRY(Sync());
  Transaction transaction(database_);
  const Snapshot known = database_.Current();
  const Referee::Floor floor =
      referee_.FloorOfTransaction(database_.server(), database_.journal().session(), known);
  const Time began = stage_.scheduler.now();
  CB_TRY(transaction.TakeSnapshot());
  if (stage_.scheduler.now() == began && known &&
      known->read_lease.HeldBy(database_.journal().session()))
    stage_.Note("read under the read lease");
  const std::uint64_t ceiling = referee_.last_entry();
  std::map<TableId, Items> seen;
  for (const TableRef& table : TablesOf(*database_.Current())) {
    server_.Rest(dice_.AnyScale(2 * kLease));
    Result<Items> items = ReadTable(transaction, table, thorough);
    if (items) {
      seen[table.id] = std::move(*items);
    } else if (thorough) {
      return Fail(items.error());
    } else {
      referee_.Excuse(items.error());
    }
  }
  referee_.CheckSnapshot(floor, ceiling, seen);
  return {};
}

Result<Items> Client::ReadTable(Transaction& transaction, const TableRef& table, bool thorough) {
  CB_ASSIGN(const auto rows, transaction.Read(table, kPrimary, View::kSnapshot));
  CB_ASSIGN(Items items, ReadItems(*rows));
  const std::uint32_t chosen = dice_.OneOf({kByGroup, kByCode});
  for (const std::uint32_t index : {kByGroup, kByCode}) {
    if (!thorough && index != chosen) continue;
    CB_ASSIGN(const auto entries, transaction.Read(table, index, View::kSnapshot));
    CB_ASSIGN(const Contents contents, ReadContents(*entries, index));
    referee_.Require(contents == ContentsOf(items, index), "an index differs from its table");
  }
  return items;
}

Status Client::TouchEverything() {
  CB_ASSIGN(const Snapshot state, Sync());
  Writer writer(server_);
  for (const TableRef& table : TablesOf(*state)) {
    for (std::uint64_t id = 1; id <= kIds; ++id) CB_TRY(writer.Find(table, id));
    CB_TRY(writer.Insert(table, {.id = referee_.NewReceipt()}));
  }
  return writer.Commit();
}

Status Client::Transact() {
  Writer writer(server_);
  writer.transaction().set_commit_to_runs(dice_.OneIn(10));
  if (dice_.OneIn(5)) CB_TRY(writer.transaction().TakeSnapshot());
  for (std::uint64_t left = 1 + dice_.Below(4); left > 0; --left) {
    const Status status = writer.Run([&]() -> Status {
      CB_ASSIGN(const TableRef table, Open(AnyName()));
      return ChangeRow(writer, table);
    });
    if (!status) referee_.Excuse(status.error());
    if (status.Is(ErrorCode::kUnreachable)) break;
    if (dice_.OneIn(4)) server_.Rest(dice_.AnyScale(kLease));
  }
  return Finish(writer);
}

Status Client::ChangeRow(Writer& writer, const TableRef& table) {
  Item item = AnyItem();
  if (dice_.OneIn(4)) item.id = 0;
  if (item.id == 0 || dice_.OneIn(6)) return writer.Insert(table, item);
  CB_ASSIGN(const std::optional<Item> found, writer.Find(table, item.id));
  if (dice_.OneIn(6)) server_.Rest(dice_.AnyScale(kLease));
  if (!found) return writer.Insert(table, item);
  if (dice_.OneIn(3)) return writer.Delete(table, *found);
  if (dice_.OneIn(6)) item.id = AnyItem().id;
  return writer.Update(table, *found, item);
}

Status Client::Load() {
  CB_ASSIGN(const TableRef table, Open(AnyName()));
  Writer writer(server_);
  const std::uint64_t rows = 8 + dice_.Below(16);
  // Late in the load, the writer has probably reserved runs.
  const std::uint64_t pause_at = rows - 1 - dice_.Below(3) + (dice_.OneIn(2) ? 0 : rows);
  for (std::uint64_t row = 0; row < rows; ++row) {
    const Status added = writer.Insert(table, {.group = row % 3, .text = "loaded"});
    if (!added.Is(ErrorCode::kDuplicateKey)) CB_TRY(added);
    if (row != pause_at || stage_.calm()) continue;
    // A server that runs renews its reservations, and one that is paused cannot.
    if (dice_.OneIn(3)) server_.Rest(2 * kLease);
    Pause(stage_, server_.machine(), 2 * kLease + dice_.UpTo(2 * kLease));
    stage_.scheduler.Sleep({});
  }
  return Finish(writer);
}

Status Client::Purge() {
  CB_ASSIGN(const TableRef table, Open(AnyName()));
  Writer writer(server_);
  CB_ASSIGN(const auto cursor, writer.transaction().Read(table, kPrimary, View::kNewest));
  CB_ASSIGN(const Items items, ReadItems(*cursor));
  for (const Item& item : items) {
    CB_ASSIGN(const std::optional<Item> found, writer.Find(table, item.id));
    if (found) CB_TRY(writer.Delete(table, *found));
  }
  return Finish(writer);
}

Status Client::Finish(Writer& writer) {
  const std::uint64_t choice = dice_.Below(20);
  if (choice == 0) return {};
  return choice < 7 ? writer.CommitInTwoPhases(choice < 4) : writer.Commit();
}

Status Client::Create(const std::string& name) {
  const ServerId server = database_.server();
  const std::uint64_t landed = referee_.Asked(server, "create " + name);
  // One that goes unanswered is taken back by a drop.
  referee_.Asked(server, "drop " + name);
  Status status = database_.ddl().CreateBareTable(name, ItemTable(), 0, false);
  if (status) referee_.Done(server, "create " + name, landed);
  if (status.Is(ErrorCode::kAlreadyExists)) referee_.Refused(server, "create " + name);
  if (!status.Is(ErrorCode::kUnreachable)) referee_.Refused(server, "drop " + name);
  return status;
}

Status Client::Truncate() {
  CB_ASSIGN(const TableRef table, Open(AnyName()));
  MetadataLock& lock = server_.LockOf(table.id);
  if (lock.writers > 0 || std::exchange(lock.exclusive, true)) return TableInUse();
  Status status = Announce(fmt::format("truncate {}", table.id),
                           [&] { return database_.TruncateTable(table); });
  lock.exclusive = false;
  return status;
}

Status Client::Alter() {
  const std::string name = AnyName();
  CB_TRY(Open(name));
  const auto definition = database_.Current()->FindDefinition(name);
  const NameClaim claim{name, definition ? std::optional(definition->version) : std::nullopt};
  CB_ASSIGN(const auto ddl,
            database_.ddl().Begin(
                {.kind = DdlKind::kAlter, .claims = {claim}, .dictionary = server_.dictionary()},
                {.timeout = kTimeout}));
  server_.Rest(dice_.AnyScale(kLease));
  CB_TRY(database_.ddl().End(*ddl));
  return database_.ApplyPending(Deadline::After(kTimeout));
}

Status Client::Undrop() {
  CB_ASSIGN(const Snapshot state, Sync());
  std::vector<std::shared_ptr<const Drop>> drops;
  state->drops.ForEach(
      [&](const std::string& /*key*/, const auto& drop) { drops.push_back(drop); });
  if (drops.empty()) return {};
  const std::shared_ptr<const Drop> drop = dice_.From(drops);
  const std::string name = dice_.OneOf({"b", "c"});
  return Announce("undrop " + name, [&] {
    return RestoreDrop(database_.journal(), *drop, name, database_.settings().NewDeadline());
  });
}

Status Client::Announce(const std::string& statement, const std::function<Status()>& run) {
  const std::uint64_t landed = referee_.Asked(database_.server(), statement);
  Status status = run();
  if (status) {
    referee_.Done(database_.server(), statement, landed);
  } else if (!status.Is(ErrorCode::kUnknownOutcome)) {
    referee_.Refused(database_.server(), statement);
  }
  return status;
}

Status Client::Rename(const std::string& from, const std::string& to) {
  const std::string statement = fmt::format("rename {} {}", from, to);
  CB_ASSIGN(const auto ddl, database_.ddl().Begin({.kind = DdlKind::kRename,
                                                   .claims = {{from}, {to}},
                                                   .dictionary = server_.dictionary()},
                                                  {.timeout = kTimeout}));
  const std::uint64_t known = database_.Current()->number;
  referee_.Asked(database_.server(), statement);
  Status status = ddl->RenameWholeTable(from, to);
  if (!status) referee_.Refused(database_.server(), statement);
  CB_TRY(database_.ddl().End(*ddl));
  if (status && !server_.machine().killed) referee_.Renamed(database_.server(), known, from, to);
  // A statement that has seen an outage does not try the store again.
  if (dice_.OneIn(2)) CB_TRY(database_.ApplyPending(Deadline::After(kTimeout)));
  return status;
}

Status Client::DropTable(const std::string& name) {
  const OutagePolicy policy =
      dice_.OneOf({OutagePolicy::kFail, OutagePolicy::kQueue, OutagePolicy::kQueueOnly});
  if (const std::optional<SqlTable> table = database_.FindSqlTable(name))
    CB_TRY(database_.AwaitPrepared(table->partitions.front().table, {.timeout = kTimeout}));
  const Snapshot known = database_.Current();
  referee_.Asked(database_.server(), "drop " + name);
  Status status = database_.ddl().DropTable(name, policy, database_.settings().drop_retention_ms);
  if (server_.machine().killed) return status;
  if (status) {
    referee_.Dropped(database_.server(), known ? known->number : 0, name);
  } else {
    referee_.Refused(database_.server(), "drop " + name);
  }
  return status;
}

Status Client::Optimize() {
  CB_ASSIGN(const TableRef table, Open(AnyName()));
  return database_.compactor().CompactAll(table, nullptr);
}

}  // namespace coldbase::db::simulation

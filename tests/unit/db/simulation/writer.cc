#include "db/simulation/writer.h"

#include <algorithm>

namespace coldbase::db::simulation {

Writer::Writer(Server& server)
    : server_(server),
      referee_(server.referee()),
      transaction_(server.database()),
      began_at_(referee_.last_entry()) {
  transaction_.lock_wait().timeout = kTimeout / 2;
}

Writer::~Writer() {
  for (const auto& [id, table] : tables_) --server_.LockOf(id).writers;
}

Status Writer::Use(const TableRef& table) {
  MetadataLock& lock = server_.LockOf(table.id);
  if (lock.exclusive) return TableInUse();
  if (tables_.try_emplace(table.id, table).second) ++lock.writers;
  return {};
}

Result<std::optional<Item>> Writer::Find(const TableRef& table, std::uint64_t id) {
  CB_TRY(Use(table));
  const std::string key = Item{id}.Key(kPrimary);
  CB_TRY(transaction_.Lock(table, kPrimary, key, LockMode::kExclusive));
  CB_ASSIGN(const auto cursor, transaction_.Read(table, kPrimary, View::kNewest));
  CB_TRY(cursor->Find(key));
  if (!cursor->Valid()) return std::nullopt;
  CB_ASSIGN(Item item, ItemAt(*cursor));
  return item;
}

Result<std::uint64_t> Writer::TakeId(const TableRef& table) {
  Database& database = server_.database();
  const Snapshot before = database.Current();
  CB_ASSIGN(const std::uint64_t id, database.auto_increment().Take(table, {}, 1));
  const Snapshot after = database.Current();
  CB_ASSIGN(const Table* then, before->Resolve(table));
  CB_ASSIGN(const Table* now, after->Resolve(table));
  // A truncation starts the values again.
  if (then->emptied_at == now->emptied_at) referee_.Took(database.server(), *now, id);
  return id;
}

Status Writer::Insert(const TableRef& table, Item item) {
  CB_TRY(Use(table));
  const bool automatic = item.id == 0;
  if (automatic) {
    CB_ASSIGN(item.id, TakeId(table));
  }
  Status status =
      transaction_.Insert(table, Entries(item).rows(), automatic ? item.id + 1 : 0, false);
  CheckRefusal(status, table, item);
  if (status) Record(table, item.id, std::nullopt, item);
  return status;
}

Status Writer::Update(const TableRef& table, const Item& old_item, const Item& new_item) {
  CB_TRY(transaction_.Update(table, Entries(old_item).rows(), Entries(new_item).rows(), 0));
  Record(table, old_item.id, old_item, std::nullopt);
  Record(table, new_item.id, std::nullopt, new_item);
  return {};
}

Status Writer::Delete(const TableRef& table, const Item& item) {
  CB_TRY(transaction_.Delete(table, Entries(item).rows()));
  Record(table, item.id, item, std::nullopt);
  return {};
}

void Writer::Record(const TableRef& table, std::uint64_t id, const std::optional<Item>& before,
                    const std::optional<Item>& after) {
  Change& change = changes_[table.id].try_emplace(id, Change{before, before}).first->second;
  referee_.Require(change.after == before, "a transaction did not see its own change");
  change.after = after;
}

void Writer::CheckRefusal(const Status& status, const TableRef& table, const Item& item) {
  if (!status.Is(ErrorCode::kDuplicateKey) || referee_.MayClash(began_at_, table.id, item)) return;
  const auto own = changes_.find(table.id);
  const auto clashes = [&](const auto& change) {
    const std::optional<Item>& row = change.second.after;
    return row && (row->id == item.id || (item.code && row->code == item.code));
  };
  referee_.Require(own != changes_.end() && std::ranges::any_of(own->second, clashes),
                   "a key was called a duplicate that is none");
}

Status Writer::Run(const std::function<Status()>& statement) {
  const std::uint64_t mark = transaction_.SetSavepoint();
  Changes before = changes_;
  Status status = statement();
  if (!status || server_.stage().dice.OneIn(12)) {
    transaction_.RollBackTo(mark);
    changes_ = std::move(before);
  }
  transaction_.ReleaseSavepoint(mark);
  return status;
}

Result<Receipt> Writer::Submit() {
  const Receipt receipt = referee_.NewReceipt();
  for (const auto& [id, changes] : changes_) CB_TRY(Insert(tables_.at(id), {.id = receipt}));
  referee_.Submitted(receipt, changes_);
  return receipt;
}

Status Writer::Commit() {
  if (changes_.empty()) return {};
  CB_ASSIGN(const Receipt receipt, Submit());
  Status status = transaction_.Commit();
  referee_.Answered(receipt, status);
  return status;
}

Status Writer::CommitInTwoPhases(bool external) {
  if (changes_.empty()) return {};
  CB_ASSIGN(const Receipt receipt, Submit());
  const Result<std::uint64_t> id = transaction_.Prepare(Xid(receipt, external), external);
  if (server_.machine().killed) return {};
  referee_.Require(!id.Is(ErrorCode::kUnknownOutcome), "a prepare left its outcome open");
  if (!id) {
    referee_.Answered(receipt, Fail(id.error()));
    return Fail(id.error());
  }
  referee_.Prepared(receipt);
  Dice& dice = server_.stage().dice;
  server_.Rest(dice.AnyScale(2 * kLease));
  // An XA transaction may outlast a clean stop.
  if (external && !server_.up() && !server_.stage().calm()) return {};
  server_.Conclude(*id, receipt, !dice.OneIn(5), external);
  return {};
}

}  // namespace coldbase::db::simulation

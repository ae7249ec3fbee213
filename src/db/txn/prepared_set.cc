#include "db/txn/prepared_set.h"

#include "base/crash_point.h"
#include "base/guard.h"
#include "base/log.h"
#include "base/random.h"

namespace coldbase::db {

PreparedSet::PreparedSet(std::unique_ptr<PreparedFile> file, Journal& journal, LockTable& locks)
    : file_(std::move(file)), journal_(journal), locks_(locks), overdue_(!Decided().empty()) {}

PreparedSet::~PreparedSet() {
  for (auto& [id, held] : held_) {
    if (held.owner) locks_.ReleaseAll(*held.owner);
  }
  const Status saved = CatchExceptions([this] { return Save(); });
  if (!saved) Log(LogLevel::kWarning, saved.error().message);
}

std::uint64_t PreparedSet::Begin(std::string xid, bool tentative) {
  const std::uint64_t id = RandomId();
  file_->Add(
      {.id = id, .store_id = journal_.store_id(), .xid = std::move(xid), .tentative = tentative});

  const std::scoped_lock lock(mutex_);
  held_.try_emplace(id);
  return id;
}

void PreparedSet::Hold(std::uint64_t id, std::unique_ptr<LockTable::Owner> owner) {
  const std::scoped_lock lock(mutex_);
  held_[id].owner = std::move(owner);
}

void PreparedSet::Detach(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  if (const auto held = held_.find(id); held != held_.end() && held->second.owner)
    locks_.ForgetClient(*held->second.owner);
}

Status PreparedSet::Finish(std::uint64_t id, std::optional<Deadline> deadline) {
  CrashPoint("deciding");
  const std::optional<PreparedRecord> record = file_->Find(id);
  if (!record || !record->decided) return {};
  if (deadline && journal_.Current() && record->store_id == journal_.store_id()) {
    const Status appended = CatchExceptions([&] { return AppendOutcomes({*record}, *deadline); });
    if (appended) return {};
    Log(LogLevel::kWarning,
        "a prepared transaction will be finished later: " + appended.error().message);
  }
  Detach(id);
  {
    const std::scoped_lock lock(mutex_);
    overdue_ = true;
  }
  return file_->Save();
}

Status PreparedSet::Apply(Deadline deadline) {
  if (!journal_.Current()) CB_TRY(journal_.Sync(deadline));
  while (true) {
    std::vector<PreparedRecord> records;
    {
      const std::scoped_lock lock(mutex_);
      records = Decided();
      std::erase_if(records,
                    [&](const auto& record) { return record.store_id != journal_.store_id(); });
      if (records.empty()) overdue_ = false;
    }
    if (records.empty()) return {};
    if (Status appended = AppendOutcomes(records, deadline); !appended) {
      overdue_ = true;
      return appended;
    }
    if (!overdue_) return {};
  }
}

std::vector<std::uint64_t> PreparedSet::OverdueCommits() const {
  std::vector<std::uint64_t> ids;
  if (!overdue_) return ids;
  for (const PreparedRecord& record : Decided()) {
    if (record.commit) ids.push_back(record.id);
  }
  return ids;
}

// An outcome is appended even if the journal does not have its transaction, because the prepare
// entry may still be in flight. Once the outcome has a slot, that prepare has either landed before
// it or can never land.
Status PreparedSet::AppendOutcomes(const std::vector<PreparedRecord>& records, Deadline deadline) {
  const auto finish = [&](const Catalog& /*catalog*/) -> Result<Operations> {
    Operations operations;
    for (const PreparedRecord& record : records) {
      operations.emplace_back(FinishPrepared{record.id, record.commit});
    }
    return operations;
  };
  CB_TRY(journal_.SubmitHarmless({finish, 0}, deadline));
  CrashPoint("decided");
  const std::scoped_lock lock(mutex_);
  for (const PreparedRecord& record : records) {
    file_->Remove(record.id);
    const auto held = held_.extract(record.id);
    if (held && held.mapped().owner) locks_.ReleaseAll(*held.mapped().owner);
  }
  return {};
}

void PreparedSet::FollowCatalog(const Catalog& catalog) {
  const std::scoped_lock lock(mutex_);
  for (auto at = held_.begin(); at != held_.end();) {
    const bool finished = at->second.mirrored && catalog.prepared.Find(at->first) == nullptr;
    if (finished) locks_.ReleaseAll(*at->second.owner);
    at = finished ? held_.erase(at) : std::next(at);
  }
  catalog.prepared.ForEach([&](std::uint64_t id, const auto& prepared) {
    if (held_.contains(id)) return;
    Held& held = held_[id] = {std::make_unique<LockTable::Owner>(), true};
    for (const WriteRows& write : prepared->writes) locks_.PreemptKeys(*held.owner, write, catalog);
  });
}

}  // namespace coldbase::db

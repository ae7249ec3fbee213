#include "db/identity/ownership.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/random.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kIfCopy =
    "If it replaces the original, after a move, a restore or a failover, run `coldbase takeover`. "
    "To keep both, see `coldbase takeover --copy`";

JournalPosition PositionOf(std::uint64_t store_id, const Catalog& catalog) {
  return {store_id, catalog.number, catalog.names.size() != 0};
}

// Format 1 had no lease file, and knew a copy by the inode of the data directory.
void ImportLastStore(const std::filesystem::path& local_file, const LocalState& state,
                     KnownStores& known) {
  if (state.store_id == 0 || known.Find(state.store_id)) return;
  struct stat directory{};
  const bool copied = state.directory_inode != 0 &&
                      stat(local_file.parent_path().c_str(), &directory) == 0 &&
                      directory.st_ino != state.directory_inode;
  // If the disk is full, the next start comes to the same result.
  static_cast<void>(known.Change(state.store_id, [&](KnownStore& store) {
    store.position.has_tables = true;
    store.description = "the store that it used before";
    if (copied) store.directory = {};
  }));
}

}  // namespace

Result<std::unique_ptr<LocalFile>> OpenIdentity(const std::filesystem::path& local_file,
                                                const Settings& settings, KnownStores& known,
                                                bool has_prepared) {
  CB_ASSIGN(auto file, LocalFile::Open(local_file));
  const LocalState state = file->Get();
  ImportLastStore(local_file, state, known);
  const bool reading_copy = settings.read_only && !settings.private_store &&
                            known.UsedElsewhere(state.store_id) && !has_prepared &&
                            state.name_changes.empty();
  if (!reading_copy && !known.identity_discarded()) return file;
  Log(LogLevel::kWarning, "the data directory is a copy, so this is a new server");
  CB_TRY(file->Change([](LocalState& renewed) { renewed = {.server = RandomId()}; }));
  CB_TRY(known.Clear());
  return file;
}

Ownership::Ownership(store::Store& store, const Settings& settings, LocalFile& file,
                     std::unique_ptr<KnownStores> known)
    : store_(store),
      settings_(settings),
      file_(file),
      known_(std::move(known)),
      server_(file.Get().server) {
  // Known before the store answers, so that no statement queues a change meanwhile.
  if (!settings.private_store && !settings.read_only && known_->UsedElsewhere(file.Get().store_id))
    static_cast<void>(RefuseCopy());
}

Result<Root> Ownership::FindOrCreateRoot(Deadline deadline) {
  const std::optional<KnownStore> used = known_->FindWithTables();
  if (used && !taking_over_ && !settings_.read_only) {
    // Preparing would make HBase tables in a mistyped namespace. A file must be prepared to be
    // read.
    if (store_.cluster() == nullptr) CB_TRY(store_.Prepare(deadline));
    Result<Root> root = ReadRoot(store_, deadline);
    if (root.Is(ErrorCode::kMissing)) {
      return Refuse(ErrorCode::kMissing,
                    fmt::format("{} has no journal, and this server has tables in {}. Check "
                                "hbase_uri and hbase_namespace, or restore or move the tables with "
                                "`coldbase store copy`. To start an empty store, run `coldbase "
                                "takeover`",
                                store_.Describe(), used->description));
    }
    if (root.Is(ErrorCode::kUnreachable)) return root;
  }
  CB_TRY(store_.Prepare(deadline));
  if (settings_.read_only) return ReadRoot(store_, deadline);
  const ServerId creator = settings_.command ? 0 : server_;
  const Root first{.store_id = RandomId(), .creator = creator, .ring_slots = settings_.ring_slots};
  CB_ASSIGN(Root root, ReadOrCreateRoot(store_, first, deadline));
  return creator == 0 ? root : ReplaceCreatorOf(store_, root, 0, creator, deadline);
}

// The creator's data directory is lost. Should it come back, or wake from a pause, it finds a token
// in its lease that it does not know.
Result<Root> Ownership::ReplaceCreator(const Root& root, Deadline deadline) {
  LeaseRow row(store_, settings_, root.store_id, root.creator);
  for (bool replaced = settings_.private_store; !replaced;) {
    CB_ASSIGN(const LeaseRow::Version current, row.AwaitVacancy(deadline));
    const LeaseRecord vacant{current.record.epoch + 1, RandomId(), true};
    CB_ASSIGN(replaced, row.Replace(current, {row.NewTag(), vacant}, deadline));
  }
  return ReplaceCreatorOf(store_, root, root.creator, server_, deadline);
}

Result<Root> Ownership::OpenStore(Deadline deadline) {
  CB_ASSIGN(Root root, FindOrCreateRoot(deadline));
  const bool alone = !settings_.shared && !settings_.read_only && !settings_.command;
  if (alone && root.creator != server_ && taking_over_) {
    CB_ASSIGN(root, ReplaceCreator(root, deadline));
  }
  if (alone && root.creator != server_) {
    return Refuse(
        ErrorCode::kRefused,
        fmt::format("{} was made by another server; choose another hbase_namespace, or "
                    "set hbase_shared=ON to use it from here too. If this server replaces "
                    "that one, run `coldbase takeover`",
                    store_.Describe()));
  }
  store_id_ = root.store_id;
  return root;
}

Status Ownership::CheckLoaded(const Catalog& catalog, Deadline deadline) {
  // An operator who deletes the state file makes a new server. The lease that the data directory
  // remembers is then the former server's, and says nothing of this one's row in the store.
  if (file_.Get().store_id == 0 && known_->Find(store_id_)) {
    CB_TRY(known_->Change(store_id_, [&](KnownStore& store) {
      store = {.position = store.position, .directory = known_->directory()};
    }));
  }
  std::unique_ptr<Lease> lease;
  Lease::State lease_state = Lease::State::kOwn;
  if (!settings_.private_store && !settings_.read_only && !settings_.command) {
    lease = std::make_unique<Lease>(store_, settings_, *known_, store_id_, server_);
    CB_ASSIGN(lease_state, lease->Inspect(deadline));
  }
  // Other servers may have written past the entry that this one had reached. The lease shows that.
  const std::uint64_t reached = known_->Find(store_id_).value_or(KnownStore()).position.entry;
  const bool behind = catalog.number < reached || lease_state == Lease::State::kStoreIsBehind;
  if (behind && !taking_over_) {
    return Refuse(
        ErrorCode::kMissing,
        fmt::format("{} has gone back in time: it is an older copy than this server last saw. The "
                    "journal had reached entry {}, and now ends at {}. Restore the newest "
                    "copy, or accept the loss of the later changes with `coldbase "
                    "takeover`",
                    store_.Describe(), reached, catalog.number));
  }

  const std::uint64_t last_used = file_.Get().store_id;
  if (last_used != store_id_ && last_used != 0) {
    Log(LogLevel::kWarning,
        fmt::format("{} is not the store that this server used before; if that is not meant, "
                    "check hbase_uri and hbase_namespace",
                    store_.Describe()));
  }
  if (last_used != store_id_ || behind) {
    CB_TRY(file_.Change([&](LocalState& state) {
      state.store_id = store_id_;
      // They were made for tables that the older store may not have had.
      if (behind) state.DiscardNameChanges();
    }));
  }
  // A full disk must not keep the tables from being read. The next renewal saves this too.
  static_cast<void>(known_->Change(store_id_, [&](KnownStore& store) {
    store.position = PositionOf(store_id_, catalog);
    store.description = store_.Describe();
  }));

  lease_ = std::move(lease);
  copied_ = lease_ && known_->UsedElsewhere(store_id_);
  accepted_older_store_ = behind;
  // A server that may not write still reads.
  static_cast<void>(copied_ ? RefuseCopy() : Report(lease_state));
  return {};
}

void Ownership::Remember(const Catalog& catalog) {
  known_->Advance(PositionOf(store_id_, catalog));
}

Status Ownership::HoldLease(Deadline deadline, Deadline::Clock::duration margin) {
  if (!lease_) return {};
  if (copied_) return RefuseCopy();
  CB_ASSIGN(const Lease::State lease_state, lease_->Hold(deadline, margin));
  return Report(lease_state);
}

Status Ownership::Confirm(Deadline deadline) {
  return HoldLease(deadline, std::chrono::milliseconds(settings_.identity_lease_ms));
}

Status Ownership::Heartbeat() {
  const std::chrono::milliseconds duration(settings_.identity_lease_ms);
  return HoldLease(settings_.NewDeadline().AtMost(duration / 2), duration * 3 / 4);
}

void Ownership::Invalidate() {
  if (lease_) lease_->Invalidate();
}

Status Ownership::Release(Deadline deadline) {
  return lease_ && !has_problem_ ? lease_->Release(deadline) : Status();
}

Result<bool> Ownership::IsSoleOwner(Deadline deadline) {
  if (settings_.shared || has_problem_) return false;
  return lease_ ? lease_->IsUncontested(deadline) : true;
}

Status Ownership::TakeOver(Deadline deadline, const std::function<Status()>& when_outdated) {
  if (!has_problem_) return {};
  // The next start forgets the prepared transactions and the queued renames of this identity.
  if (known_->identity_discarded()) {
    return Fail(ErrorCode::kRefused,
                "`coldbase takeover --copy` has been run here, so this cannot replace the original "
                "any more; restart the server, and it writes as a new one");
  }
  const auto prepare = [&](Lease::State lease_state) -> Status {
    // What a running server has in memory is from the later store, so it must restart first.
    if (lease_state == Lease::State::kStoreIsBehind && !accepted_older_store_)
      return Report(lease_state);
    if (lease_state == Lease::State::kSuperseded) CB_TRY(when_outdated());
    return known_->Change(store_id_,
                          [&](KnownStore& store) { store.directory = known_->directory(); });
  };
  CB_TRY(lease_->Seize(deadline, prepare));
  accepted_older_store_ = false;
  copied_ = false;
  ClearProblem();
  Log(LogLevel::kWarning, fmt::format("this server has taken over {}", store_.Describe()));
  return {};
}

Status Ownership::DiscardIdentity() {
  if (!only_reads_) {
    return Fail(ErrorCode::kRefused, "this server is not a copy of another; nothing was changed");
  }
  if (!settings_.shared) {
    return Fail(ErrorCode::kRefused,
                "two servers can use one store only with hbase_shared=ON on both. To give the copy "
                "tables of its own, fill another namespace with `coldbase store copy`, and set "
                "hbase_namespace to that");
  }
  return known_->DiscardIdentity();
}

Status Ownership::Report(Lease::State lease_state) {
  if (lease_state == Lease::State::kSuperseded) {
    return Refuse(ErrorCode::kReadOnly,
                  fmt::format("another copy of this server has used {} since, so this one only "
                              "reads. {}",
                              store_.Describe(), kIfCopy));
  }
  if (lease_state == Lease::State::kStoreIsBehind) {
    return Refuse(ErrorCode::kMissing,
                  fmt::format("{} has gone back in time while this server ran; restore the newest "
                              "copy if you have it, then restart this server",
                              store_.Describe()));
  }
  if (has_problem_) ClearProblem();
  return {};
}

Failure Ownership::RefuseCopy() {
  return Refuse(
      ErrorCode::kReadOnly,
      fmt::format("this data directory has been copied or moved, so the server only reads "
                  "{}. {}",
                  store_.Describe(), kIfCopy));
}

Failure Ownership::Refuse(ErrorCode code, std::string message) {
  const std::scoped_lock lock(mutex_);
  has_problem_ = true;
  only_reads_ = code == ErrorCode::kReadOnly;
  return Fail(problem_.emplace(Error{code, std::move(message)}));
}

void Ownership::ClearProblem() {
  const std::scoped_lock lock(mutex_);
  has_problem_ = only_reads_ = false;
  problem_.reset();
}

std::optional<Error> Ownership::problem() const {
  if (!has_problem_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  return problem_;
}

}  // namespace coldbase::db

#include "db/identity/ownership.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/random.h"
#include "db/journal/older_format.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kIfCopy =
    "If it replaces the original, after a move, a restore or a failover, run `coldbase takeover`. "
    "To keep both, give it a copy of the store, or see `coldbase takeover --copy`";
constexpr std::string_view kOlderCopy = "it is an older copy than this server last saw";

JournalPosition PositionOf(std::uint64_t store_id, const Catalog& catalog) {
  return {store_id, catalog.number, catalog.sql_tables.size() != 0};
}

}  // namespace

Result<std::unique_ptr<LocalFile>> OpenIdentity(const std::filesystem::path& local_file,
                                                const Settings& settings, KnownStores& known,
                                                bool has_prepared) {
  CB_ASSIGN(auto file, LocalFile::Open(local_file));
  const LocalState state = file->Get();
  // The lease file may be missing. If the disk is too full to write it, the next start tries again.
  static_cast<void>(known.AddIfMissing(state.store_id, known.directory()));
  const bool reading_copy =
      settings.read_only && !settings.private_store && known.UsedElsewhere(state.store_id) &&
      !has_prepared && std::ranges::count(state.ddl_intents, DdlKind::kDrop, &DdlIntent::kind) == 0;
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
  // The local files already show whether this is a copy. Refusing now, before the store has
  // answered, keeps statements from queueing DDL in the meantime.
  if (!settings.private_store && !settings.read_only && known_->UsedElsewhere(file.Get().store_id))
    static_cast<void>(RefuseCopy());
}

Result<Root> Ownership::FindOrCreateRoot(Deadline deadline) {
  const std::optional<KnownStore> used = known_->FindWithTables();
  if (used && !taking_over_ && !settings_.read_only) {
    // This server has tables somewhere, so a store without a journal is probably a mistyped
    // setting. Prepare would create HBase tables there, so look first. An embedded store can be
    // read only after Prepare.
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
  CB_ASSIGN(const std::optional<Root> older, ReadOlderRoot(deadline));
  if (settings_.read_only) return older ? *older : ReadRoot(store_, deadline);
  if (older) {
    CB_TRY(UpgradeStore(*older, deadline));
    deadline = settings_.NewDeadline();
  }
  const ServerId creator = settings_.command ? 0 : server_;
  const Root first{.store_id = RandomId(), .creator = creator, .ring_slots = settings_.ring_slots};
  CB_ASSIGN(Root root, ReadOrCreateRoot(store_, first, deadline));
  return creator == 0 ? root : ReplaceCreatorOf(store_, root, 0, creator, deadline);
}

// Returns nullopt if the store is new, or is not in an older format.
Result<std::optional<Root>> Ownership::ReadOlderRoot(Deadline deadline) {
  if (settings_.older_format == nullptr) return std::nullopt;
  auto root = settings_.older_format->ReadRoot(store_, deadline);
  if (root.Is(ErrorCode::kMissing)) return std::nullopt;
  return root;
}

// An upgrade shuts out every server of the older release. So a server upgrades its store unasked
// only if the store is its own and nobody else uses it. Otherwise it only reports how its last DDL
// ended, so that `coldbase store upgrade` can go ahead.
Status Ownership::UpgradeStore(const Root& root, Deadline deadline) {
  const auto refuse = [&](ErrorCode code, std::string_view reason) {
    return Refuse(code,
                  fmt::format("{} is in the format of an older release, and {}. Run `coldbase "
                              "store upgrade` on it; after that, servers of the older release "
                              "can no longer use it",
                              store_.Describe(), reason));
  };
  const auto refuse_copy = [&] {
    return refuse(ErrorCode::kReadOnly,
                  "this data directory is a copy or has been moved, so this server leaves the "
                  "store as it is");
  };
  if (settings_.command) return refuse(ErrorCode::kRefused, "this command can only read that");
  // Opening is retried until it succeeds. Reading the whole journal each time would be costly, and
  // the answer does not change.
  const auto refuse_for_good = [&](std::string_view reason) {
    upgrade_obstacle_ = reason;
    return refuse(ErrorCode::kRefused, reason);
  };
  if (!upgrade_obstacle_.empty()) return refuse(ErrorCode::kRefused, upgrade_obstacle_);

  std::string_view obstacle;
  if (root.creator != 0 && root.creator != server_) obstacle = "another server made it";
  if (settings_.shared) obstacle = "hbase_shared is ON";
  if (!obstacle.empty()) {
    CB_ASSIGN(const auto history, settings_.older_format->ReadHistory(store_, settings_));
    if (!history) return {};
    const bool is_copy = !settings_.private_store && known_->UsedElsewhere(root.store_id);
    if (is_copy || !history->lock_holders.contains(server_)) return refuse_for_good(obstacle);
  }

  if (!settings_.private_store) {
    if (known_->UsedElsewhere(root.store_id)) return refuse_copy();
    // The lease is kept between calls, because the wait may outlast one deadline.
    if (!lease_before_upgrade_) {
      lease_before_upgrade_ =
          std::make_unique<Lease>(store_, settings_, *known_, root.store_id, server_);
    }
    CB_ASSIGN(const Lease::State lease_state, lease_before_upgrade_->AwaitLastHolder(deadline));
    if (lease_state == Lease::State::kSuperseded) return refuse_copy();
    if (lease_state == Lease::State::kStoreIsBehind) return refuse(ErrorCode::kRefused, kOlderCopy);
  }

  CB_ASSIGN(auto history, settings_.older_format->ReadHistory(store_, settings_));
  if (!history) return {};
  if (history->last_entry < known_->Find(root.store_id).value_or(KnownStore()).position.entry)
    return refuse_for_good(kOlderCopy);
  if (history->lock_holders.contains(server_))
    CB_TRY(settings_.older_format->ReportFinishedDdl(store_, settings_, server_));
  history->servers.erase(server_);
  if (!obstacle.empty()) return refuse_for_good(obstacle);
  if (!history->servers.empty()) return refuse_for_good("another server has written to it");

  CB_TRY(settings_.older_format->Upgrade(store_, settings_));
  Log(LogLevel::kInfo, fmt::format("{} has been upgraded, and older releases can no longer use it",
                                   store_.Describe()));
  return {};
}

// A takeover by a server with a new id, after the creator's data directory was lost. The creator's
// lease gets a token that nobody has. If the creator comes back or wakes from a pause, it then
// finds itself superseded, and only reads.
Result<Root> Ownership::ReplaceCreator(const Root& root, Deadline deadline) {
  LeaseRow row(store_, settings_, root.store_id, root.creator);
  for (bool replaced = settings_.private_store; !replaced;) {
    CB_ASSIGN(const LeaseRow::Version current, row.AwaitUnheld(deadline));
    const LeaseRecord revoked{current.record.epoch + 1, RandomId(), true};
    CB_ASSIGN(replaced, row.Replace(current, {row.NewTag(), revoked}, deadline));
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
  // A store that was restored to an older state usually ends before the entry that this server had
  // reached. If other servers have since written past that entry, only the lease shows the restore.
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
      // The queued DDL concerns tables that the restored store may not have.
      if (behind) state.DiscardDdlIntents();
    }));
  }
  // A failure is ignored, so that a full disk does not keep the tables from being read. The next
  // renewal of the lease saves this change too.
  static_cast<void>(known_->Change(store_id_, [&](KnownStore& store) {
    store.position = PositionOf(store_id_, catalog);
    store.description = store_.Describe();
  }));

  lease_ = std::move(lease);
  copied_ = lease_ && known_->UsedElsewhere(store_id_);
  accepted_older_store_ = behind;
  // A refusal here only records that the server may not write. The store still opens for reading.
  static_cast<void>(copied_ ? RefuseCopy() : ApplyLeaseState(lease_state));
  return {};
}

void Ownership::RecordPosition(const Catalog& catalog) {
  known_->Advance(PositionOf(store_id_, catalog));
}

Status Ownership::HoldLease(Deadline deadline, Deadline::Clock::duration margin) {
  if (!lease_) return {};
  if (copied_) return RefuseCopy();
  CB_ASSIGN(const Lease::State lease_state, lease_->Hold(deadline, margin));
  return ApplyLeaseState(lease_state);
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

Status Ownership::TakeOver(Deadline deadline, const std::function<Status()>& if_superseded) {
  if (!has_problem_) return {};
  // After DiscardIdentity, the next start forgets this server's prepared transactions and queued
  // DDL. An owner must not do that.
  if (known_->identity_discarded()) {
    return Fail(ErrorCode::kRefused,
                "`coldbase takeover --copy` has been run here, so this cannot replace the original "
                "any more; restart the server, and it writes as a new one");
  }
  const auto prepare = [&](Lease::State lease_state) -> Status {
    // If the store was restored while this server ran, the catalog in memory is newer than the
    // store. The server must restart before it can take over.
    if (lease_state == Lease::State::kStoreIsBehind && !accepted_older_store_)
      return ApplyLeaseState(lease_state);
    if (lease_state == Lease::State::kSuperseded) CB_TRY(if_superseded());
    return known_->Change(store_id_,
                          [&](KnownStore& store) { store.directory = known_->directory(); });
  };
  CB_TRY(lease_->AcquireByForce(deadline, prepare));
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

Status Ownership::ApplyLeaseState(Lease::State lease_state) {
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

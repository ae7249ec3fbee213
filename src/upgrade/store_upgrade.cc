#include "upgrade/store_upgrade.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/random.h"
#include "base/wall_clock.h"
#include "db/journal/checkpoint.h"
#include "db/journal/ring.h"
#include "upgrade/convert.h"
#include "upgrade/finished_ddl.h"
#include "upgrade/format1/journal.h"

namespace coldbase::upgrade {
namespace {

// Whether the entry after `last` would overwrite an entry that the checkpoint does not cover.
bool IsRingFull(const db::Root& root, std::uint64_t last) {
  return last >= root.covered + root.ring_slots;
}

// Races the older servers for the end of the journal, which was entry `last` a moment ago. It may
// return without a barrier if the ring has filled up, so the caller reads the journal again.
Status AppendBarrier(store::Store& store, const db::Root& root, std::uint64_t last,
                     Deadline deadline) {
  const db::Ring ring(store, root);
  while (!deadline.Expired()) {
    CB_ASSIGN(const std::optional<std::uint64_t> found, ring.FindLast(last, deadline));
    if (!found || IsRingFull(root, *found)) return {};
    last = *found;
    // If another upgrade has been quicker, this is one more empty entry, which does no harm.
    const db::JournalEntry barrier{
        .number = last + 1, .token = RandomId(), .time_ms = WallClockMs()};
    const auto outcome = ring.Write(ring.Seal(barrier), false, deadline);
    if (!outcome) return Fail(AsDefiniteFailure(outcome.error()));
    if (*outcome != db::Ring::Outcome::kLostRace) return {};
  }
  return Fail(ErrorCode::kUnreachable,
              fmt::format("older servers kept the journal in {} too busy for the upgrade to start; "
                          "stop them, and try again",
                          store.Describe()));
}

Result<db::Catalog> Convert(store::Store& store, const db::Settings& settings,
                            format1::Journal& journal) {
  CB_TRY(ApplyFinishedDdl(store, journal, settings.NewDeadline()));
  return ConvertCatalog(std::move(journal.state));
}

class Format1 final : public db::OlderFormat {
 public:
  explicit Format1(db::Dictionary dictionary) : dictionary_(std::move(dictionary)) {}

  Result<std::optional<db::Root>> ReadRoot(store::Store& store, Deadline deadline) const override {
    return format1::ReadRoot(store, deadline);
  }

  Result<std::optional<History>> ReadHistory(store::Store& store,
                                             const db::Settings& settings) const override {
    CB_ASSIGN(const auto journal, format1::ReadJournal(store, settings));
    if (!journal) return std::nullopt;
    CB_ASSIGN(auto servers, format1::ListServers(store, settings, *journal));
    return History{journal->state.number, std::move(servers),
                   format1::ListLockHolders(journal->state), journal->has_barrier};
  }

  Result<std::optional<db::Catalog>> LoadCatalog(store::Store& store,
                                                 const db::Settings& settings) const override {
    CB_ASSIGN(auto journal, format1::ReadJournal(store, settings));
    if (!journal) return std::nullopt;
    CB_ASSIGN(db::Catalog catalog, Convert(store, settings, *journal));
    return catalog;
  }

  Status ReportFinishedDdl(store::Store& store, const db::Settings& settings,
                           db::ServerId server) const override {
    if (!dictionary_) return {};
    CB_ASSIGN(const auto journal, format1::ReadJournal(store, settings));
    if (!journal) return {};
    return upgrade::ReportFinishedDdl(store, *journal, server, dictionary_, settings.NewDeadline());
  }

  Status Upgrade(store::Store& store, const db::Settings& settings) const override {
    while (true) {
      CB_ASSIGN(auto journal, format1::ReadJournal(store, settings));
      if (!journal) return {};
      CB_ASSIGN(const db::Catalog catalog, Convert(store, settings, *journal));
      if (!journal->has_barrier && !IsRingFull(journal->root, catalog.number)) {
        CrashPoint("upgrade-checked");
        CB_TRY(AppendBarrier(store, journal->root, catalog.number, settings.NewDeadline()));
        CrashPoint("upgrade-barrier-written");
        continue;
      }
      CB_ASSIGN(const bool published,
                db::ReplaceCheckpoint(store, settings, journal->root, catalog));
      if (published) return {};
    }
  }

 private:
  const db::Dictionary dictionary_;
};

}  // namespace

const db::OlderFormat& Format1Support() {
  static const Format1 kSupport(nullptr);
  return kSupport;
}

std::unique_ptr<const db::OlderFormat> NewFormat1Support(db::Dictionary dictionary) {
  return std::make_unique<Format1>(std::move(dictionary));
}

}  // namespace coldbase::upgrade

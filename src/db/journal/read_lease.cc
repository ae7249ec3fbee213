#include "db/journal/read_lease.h"

#include <algorithm>

#include "base/wall_clock.h"

namespace coldbase::db {
namespace {

constexpr int kTermsRenewedAfterRead = 60;
constexpr int kQuietTermsBeforeClaim = 10;

}  // namespace

std::uint64_t ReadLease::TermToClaimMs(const Catalog& catalog) const {
  // An entry of the holder without a claim would let other writers go ahead without a wait.
  if (catalog.read_lease.HeldBy(session_)) return catalog.read_lease.term_ms;
  // A private store is a local file, which answers without a round trip.
  if (settings_.shared || settings_.read_only || settings_.command || settings_.private_store)
    return 0;
  return Deadline::Clock::now() < no_claim_until_ ? 0 : settings_.read_lease_ms;
}

ReadLease::Term ReadLease::BeginTerm(Time identity_lease_end) const {
  return {std::min(Deadline::Clock::now() + term_length(), identity_lease_end),
          WallClockMs() + settings_.read_lease_ms};
}

void ReadLease::Renew(const Term& term, const Catalog& catalog) {
  if (catalog.read_lease.HeldBy(session_) && term.end > term_.end) term_ = term;
}

bool ReadLease::AdmitReader(const Catalog& catalog) {
  const Time now = Deadline::Clock::now();
  renew_until_ = now + kTermsRenewedAfterRead * term_length();
  return catalog.read_lease.HeldBy(session_) && now < term_.end &&
         WallClockMs() < term_.wall_clock_end_ms;
}

bool ReadLease::RenewalIsDue(const Catalog& catalog) const {
  const Time now = Deadline::Clock::now();
  if (now >= renew_until_ || TermToClaimMs(catalog) == 0) return false;
  return !catalog.read_lease.HeldBy(session_) || now + term_length() / 2 >= term_.end;
}

void ReadLease::NoteForeignEntry(const JournalEntry* entry) {
  if (entry != nullptr && entry->server == server_) return;
  const bool by_server = entry != nullptr && entry->sql_server != 0;
  no_claim_until_ = std::max(
      no_claim_until_,
      by_server ? Time::max() : Deadline::Clock::now() + kQuietTermsBeforeClaim * term_length());
}

void ReadLease::NoteRevocation(const Catalog& catalog) {
  const ReadLeaseRecord& lease = catalog.read_lease;
  if (lease.revoked_at <= revoked_at_) return;
  revoked_at_ = lease.revoked_at;
  // The added sixteenth allows for a holder whose clock runs slower than this machine's.
  const std::chrono::milliseconds term(lease.term_ms);
  revoked_lease_end_ = Deadline::Clock::now() + term + term / 16;
}

}  // namespace coldbase::db

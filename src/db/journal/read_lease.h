// The read lease lets a server that has its store to itself start a transaction without asking the
// store whether the journal has grown. Its promise is this: while the holder relies on the lease,
// no other process appends an entry that a reader could see.
//
// The holder:
//
//  1. A server without hbase_shared claims the lease by marking a journal entry. Its own writes
//     carry the mark, and a background thread appends an empty entry if it only reads. A claim
//     counts for one session. So a restarted server or a clone must append an entry before it
//     relies on the lease, and after that entry no write of an earlier process can land.
//  2. Each read of the journal's end and each append shows that the journal had no other entry when
//     the request was sent. If the catalog then still has the claim, the holder relies on its
//     catalog for one term, which is a second, from the moment at which it sent the request.
//  3. The background thread starts a new term before the last one ends, for as long as there are
//     reads. If the store does not answer, the holder asks the store for each transaction again.
//
// Any other server, and the `coldbase` command:
//
//  4. A writer that finds a claim in the catalog first revokes it, with an entry that changes no
//     table. That is an empty entry, or one that the writer needs anyway, such as the reservation
//     of a run. Every term that the holder can still rely on began before this entry landed.
//  5. From the moment at which it sees the revocation, its own or another writer's, the writer lets
//     one term pass before it appends anything that a reader could see. It may store blocks in the
//     meantime. The wait comes before the write, so a crash or a lost reply cannot cut it short.
//  6. The first such entry removes the lease from the catalog, and later writers do not wait.
//  7. The former holder claims the lease again once a command has been quiet for ten terms. If it
//     has seen another server write, it makes no further claim in this session.
//
// A process with the holder's own server id does not wait, because it must first take the lease on
// that identity (db/identity/lease.h), and no term outlasts the holder's identity lease.
//
// Machines never compare their clocks, which need only run at about the same rate. The monotonic
// clock stands still while a machine is suspended, so a term also ends by the wall clock. If a
// paused machine wakes with both clocks unchanged, it may read an outdated catalog for the rest of
// its term. Its writes are conditional, and never depend on the lease.
#pragma once

#include <chrono>
#include <cstdint>

#include "base/deadline.h"
#include "db/catalog/catalog.h"
#include "db/settings.h"

namespace coldbase::db {

// One process's side of the protocol. It uses no network. The journal's mutex guards it, except
// that BeginTerm needs no lock.
class ReadLease {
 public:
  using Time = Deadline::Clock::time_point;

  struct Term {
    Time end = Time::min();
    std::uint64_t wall_clock_end_ms = 0;
  };

  ReadLease(const Settings& settings, ServerId server, SessionId session)
      : settings_(settings), server_(server), session_(session) {}

  // The term that the entry after `catalog` is to claim, or zero if it makes no claim.
  std::uint64_t TermToClaimMs(const Catalog& catalog) const;
  // Call this before a request is sent. Pass the result to Renew once `catalog` has every entry
  // that the request has found.
  Term BeginTerm(Time identity_lease_end) const;
  void Renew(const Term& term, const Catalog& catalog);
  void EndTerm() { term_ = {}; }
  // Whether a reader may use `catalog`, the newest that this process has, without asking the store.
  bool AdmitReader(const Catalog& catalog);
  // Whether a claim or a new term would spare readers a request.
  bool RenewalIsDue(const Catalog& catalog) const;
  // Call this for each entry of another process, and with null if entries were skipped.
  void NoteForeignEntry(const JournalEntry* entry);

  // Call this for each new catalog.
  void NoteRevocation(const Catalog& catalog);
  // When the holder of the last lease that was seen revoked has stopped relying on it.
  Time revoked_lease_end() const { return revoked_lease_end_; }

 private:
  std::chrono::milliseconds term_length() const {
    return std::chrono::milliseconds(settings_.read_lease_ms);
  }

  const Settings& settings_;
  const ServerId server_;
  const SessionId session_;

  Term term_;
  Time renew_until_ = Time::min();
  Time no_claim_until_ = Time::min();

  std::uint64_t revoked_at_ = 0;
  Time revoked_lease_end_ = Time::min();
};

}  // namespace coldbase::db

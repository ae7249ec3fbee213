// What the catalog says about the read lease. db/journal/read_lease.h tells the protocol.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <variant>

#include "db/catalog/operation.h"

namespace coldbase::db {

// Whether a reader can do without these operations. They only concern runs that no table has.
inline bool HiddenFromReaders(const Operations& operations) {
  return std::ranges::all_of(operations, [](const Operation& operation) {
    return std::holds_alternative<ReserveRun>(operation) ||
           std::holds_alternative<ForgetRun>(operation);
  });
}

struct ReadLeaseRecord {
  ServerId server = 0;
  SessionId session = 0;
  std::uint64_t term_ms = 0;     // Zero if there is no lease.
  std::uint64_t revoked_at = 0;  // The first entry of another server since the claim, or zero.

  bool HeldBy(SessionId holder) const {
    return term_ms != 0 && session == holder && revoked_at == 0;
  }
  // Whether the lease must have expired before this server writes anything that readers can see.
  bool Binds(ServerId writer) const { return term_ms != 0 && server != writer; }

  void Replay(const JournalEntry& entry) {
    if (entry.read_lease_ms != 0) {
      *this = {entry.server, entry.session, entry.read_lease_ms};
    } else if (!Binds(entry.server) || !HiddenFromReaders(entry.operations)) {
      // The entry's writer has given up its own lease, or has waited for the lease to expire.
      *this = {};
    } else if (revoked_at == 0) {
      revoked_at = entry.number;
    }
  }

  static auto Fields(auto& self) {
    return std::tie(self.server, self.session, self.term_ms, self.revoked_at);
  }
};

}  // namespace coldbase::db

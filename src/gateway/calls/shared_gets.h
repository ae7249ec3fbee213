#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "hbase/client.h"

namespace coldbase::gateway {

// Lets the gets of several clients travel in one call, because a call costs HBase far more than a
// cached row. A get never joins a call that has left, so it sees every earlier write. A shared
// call that fails or is slow leaves each get to ask for itself. Thread-safe.
class SharedGets {
 public:
  // What gets must have in common to share a call.
  struct Kind {
    hbase::TableName table;
    hbase::Selection columns;
    hbase::Versions versions;

    std::strong_ordering operator<=>(const Kind&) const = default;
  };

  explicit SharedGets(hbase::Client& client) : client_(client) {}

  Result<hbase::Row> Get(const Kind& kind, std::string_view key, Deadline deadline);

 private:
  struct Party;

  // The gets of one kind. It lasts while any of them is under way.
  struct Lane {
    std::size_t calls = 0;
    std::shared_ptr<Party> gathering;
  };
  using Lanes = std::map<Kind, Lane>;

  // Waits for the party to fill, and makes its call. Takes the lock as held. The leader came
  // first, so its deadline is the party's earliest.
  void Lead(Lanes::iterator lane, Party& party, Deadline deadline,
            std::unique_lock<std::mutex>& lock);
  void EndCall(Lanes::iterator lane);
  Result<hbase::Row> GetAlone(const Kind& kind, std::string_view key, Deadline deadline);

  hbase::Client& client_;
  std::mutex mutex_;
  Lanes lanes_;
  Deadline::Clock::time_point paused_until_;
};

}  // namespace coldbase::gateway

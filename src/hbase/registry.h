#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

#include "base/deadline.h"
#include "hbase/fault.h"
#include "hbase/transport.h"
#include "hbase/uri.h"

namespace coldbase::hbase {

// Finds and caches the addresses of the active master and of the server of hbase:meta, by asking
// the hosts in the URI. Thread-safe.
class Registry {
 public:
  enum class Role : std::uint8_t { kMeta, kMaster };

  Registry(Uri uri, Transport& transport, Credentials& credentials)
      : uri_(std::move(uri)), transport_(transport), credentials_(credentials) {}

  // Asks each host at most once. Concurrent callers wait for the same search, and share its result.
  Attempt<Endpoint> Find(Role role, Deadline deadline);
  // Evicts `server` from the cache, after it has failed in that role.
  void Forget(Role role, const Endpoint& server);

 private:
  struct Entry {
    std::optional<Endpoint> server;
    std::optional<Fault> fault;  // Why the last search failed.
    bool searching = false;
    std::size_t searches = 0;  // The number of searches that have ended.
  };

  Attempt<Endpoint> Search(Role role, std::size_t first_host, Deadline deadline);
  Attempt<Endpoint> AskZooKeeper(Role role, const Endpoint& host, Deadline deadline) const;
  Attempt<Endpoint> AskServer(Role role, const Endpoint& host, Deadline deadline);

  const Uri uri_;
  Transport& transport_;
  Credentials& credentials_;

  std::mutex mutex_;
  std::condition_variable search_ended_;
  std::array<Entry, 2> entries_;
};

}  // namespace coldbase::hbase

#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace coldbase::hbase {

// Resolves a host name without ever blocking, even in the destructor. getaddrinfo cannot be
// interrupted, so the lookup runs on the C library's own threads (getaddrinfo_a). Those threads run
// none of our code, so they need not end before the plugin is unloaded.
class HostLookup {
 public:
  using Addresses = std::vector<std::string>;

  static constexpr std::chrono::milliseconds kPollInterval{2};

  explicit HostLookup(const std::string& host);
  HostLookup(const HostLookup&) = delete;
  HostLookup& operator=(const HostLookup&) = delete;
  ~HostLookup();

  // Returns nullopt while the lookup is in progress.
  std::optional<Result<Addresses>> Poll() const;

 private:
  struct Query;

  std::optional<Result<Addresses>> immediate_;
  std::unique_ptr<Query> query_;
};

}  // namespace coldbase::hbase

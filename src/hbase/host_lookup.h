#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace coldbase::hbase {

// Turns a host's name into numeric addresses without ever blocking, not even in the destructor.
// getaddrinfo cannot be interrupted, so it runs on the C library's own threads, which hold none of
// our code and therefore need not end before the plugin is unloaded.
class HostLookup {
 public:
  using Addresses = std::vector<std::string>;

  static constexpr std::chrono::milliseconds kPollInterval{2};

  explicit HostLookup(const std::string& host);
  HostLookup(const HostLookup&) = delete;
  HostLookup& operator=(const HostLookup&) = delete;
  ~HostLookup();

  // Nullopt while there is no answer yet.
  std::optional<Result<Addresses>> Poll() const;

 private:
  struct Query;

  std::optional<Result<Addresses>> immediate_;
  std::unique_ptr<Query> query_;
};

}  // namespace coldbase::hbase

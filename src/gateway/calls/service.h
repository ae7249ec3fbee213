#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "gateway/calls/caller.h"
#include "gateway/options.h"
#include "gateway/wire/framer.h"

namespace coldbase::hbase {
class Client;
}  // namespace coldbase::hbase

namespace coldbase::gateway {

class Scanners;
class SharedGets;
class TableGuard;

// Answers requests from HBase, and knows nothing of sockets. Thread-safe.
class Service {
 public:
  // Gives the reply to a whole request, waiting for HBase. For one thread.
  using Responder = std::function<std::string(const Caller&, Dialect, std::string_view request)>;

  Service(hbase::Client& client, const Options& options);
  ~Service();

  Responder NewResponder();
  void NoteClosed(const Caller& caller);
  // To be called every second or so. Does not wait.
  void Tidy();

 private:
  hbase::Client& client_;
  const Options& options_;
  const std::unique_ptr<TableGuard> guard_;
  const std::unique_ptr<Scanners> scanners_;
  const std::unique_ptr<SharedGets> gets_;
};

}  // namespace coldbase::gateway

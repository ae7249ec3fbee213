#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "gateway/calls/caller.h"
#include "gateway/options.h"
#include "gateway/wire/dispatch.h"

namespace coldbase::hbase {
class Client;
}  // namespace coldbase::hbase

namespace coldbase::gateway {

class Scanners;
class GetBatcher;
class TableGuard;

// Answers Thrift requests by calling HBase. It knows nothing of sockets. Thread-safe.
class Service {
 public:
  Service(hbase::Client& client, const Options& options);
  ~Service();

  // Returns the reply to a complete request. Blocks while HBase answers.
  std::string Respond(const Caller& caller, Dialect dialect, std::string_view request);
  void OnConnectionClosed(const Caller& caller);
  // Closes scanners that have been idle for too long. Call it about once a second. It does not
  // block.
  void CloseIdleScanners();

 private:
  const std::unique_ptr<TableGuard> guard_;
  const std::unique_ptr<Scanners> scanners_;
  const std::unique_ptr<GetBatcher> gets_;
  const std::unique_ptr<apache::thrift::TProcessor> processor_;
};

}  // namespace coldbase::gateway

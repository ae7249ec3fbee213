#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <random>

#include "base/deadline.h"
#include "gateway/calls/open_scan.h"
#include "gateway/options.h"

namespace coldbase::gateway {

// The open scanners of all connections, by id. A scanner outlives the connection that opened it,
// because clients pool their connections. Thread-safe.
class Scanners {
 public:
  explicit Scanners(const Options& options) : options_(options) {}

  // Returns the new scanner's id. At the limit, this first evicts the least recently used scanner
  // of the connection that has the most.
  std::int32_t Add(std::shared_ptr<OpenScan> scan, std::uint64_t connection);
  // These throw IllegalArgument for an id that is not open.
  std::vector<thrift::TRowResult> Next(std::int32_t id, std::int32_t count, const Caller& caller);
  void Close(std::int32_t id);

  // Called when a connection closes. For eviction, the scanners of all closed connections count as
  // those of one connection.
  void DetachConnection(std::uint64_t connection);
  void CloseIdle();

 private:
  struct Entry {
    std::shared_ptr<OpenScan> scan;
    std::uint64_t connection = 0;
    Deadline expiry;
  };

  std::map<std::int32_t, Entry>::iterator Find(std::int32_t id);
  void EvictScanner();

  const Options& options_;
  std::mutex mutex_;
  std::map<std::int32_t, Entry> entries_;
  // Ids are random, so that an id from before a restart does not reach another client's scanner.
  std::random_device random_;
};

}  // namespace coldbase::gateway

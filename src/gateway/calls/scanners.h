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

// The open scanners of all connections, by id. They outlive the connection that opened them, since
// clients pool those. Thread-safe.
class Scanners {
 public:
  explicit Scanners(const Options& options) : options_(options) {}

  // Past the limit, the connection with the most scanners loses its least recently used one.
  std::int32_t Add(std::shared_ptr<OpenScan> scan, std::uint64_t connection);
  // These throw IllegalArgument for an id that is not open.
  std::vector<thrift::TRowResult> Next(std::int32_t id, std::int32_t count, const Caller& caller);
  void Close(std::int32_t id);

  // From now on its scanners count with those of all other closed connections.
  void Disown(std::uint64_t connection);
  void CloseUnused();

 private:
  struct Entry {
    std::shared_ptr<OpenScan> scan;
    std::uint64_t connection = 0;
    Deadline expiry;
  };

  std::map<std::int32_t, Entry>::iterator Find(std::int32_t id);
  void MakeRoom();

  const Options& options_;
  std::mutex mutex_;
  std::map<std::int32_t, Entry> entries_;
  // So that an id from before a restart is not taken for another client's.
  std::random_device random_;
};

}  // namespace coldbase::gateway

#include "gateway/calls/scanners.h"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/calls/arguments.h"

namespace coldbase::gateway {

std::int32_t Scanners::Add(std::shared_ptr<OpenScan> scan, std::uint64_t connection) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= options_.max_scanners) EvictScanner();
  const Entry entry{std::move(scan), connection, Deadline::After(options_.scanner_timeout)};
  while (true) {
    const auto id = static_cast<std::int32_t>(random_() >> 1);
    if (entries_.emplace(id, entry).second) return id;
  }
}

std::vector<thrift::TRowResult> Scanners::Next(std::int32_t id, std::int32_t count,
                                               const Caller& caller) {
  std::unique_lock lock(mutex_);
  Entry& entry = Find(id)->second;
  entry.expiry = Deadline::After(options_.scanner_timeout);
  const std::shared_ptr<OpenScan> scan = entry.scan;
  lock.unlock();
  if (count < 0) Throw(Raise::kUndeclared, "a number of rows cannot be negative");
  return scan->Next(count, options_.timeout, caller);
}

void Scanners::Close(std::int32_t id) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(Find(id));
}

void Scanners::DetachConnection(std::uint64_t connection) {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, entry] : entries_) {
    if (entry.connection == connection) entry.connection = 0;
  }
}

void Scanners::CloseIdle() {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, entry] : entries_) {
    const bool in_a_call = entry.scan.use_count() > 1;
    if (in_a_call) entry.expiry = Deadline::After(options_.scanner_timeout);
  }
  std::erase_if(entries_, [](const auto& item) { return item.second.expiry.Expired(); });
}

std::map<std::int32_t, Scanners::Entry>::iterator Scanners::Find(std::int32_t id) {
  const auto found = entries_.find(id);
  if (found != entries_.end()) return found;
  Throw(Raise::kIllegalArgument,
        fmt::format("scanner ID is invalid: it was closed, lay unused for {} seconds, or made room "
                    "within --max-scanners",
                    options_.scanner_timeout.count()));
}

void Scanners::EvictScanner() {
  std::map<std::uint64_t, std::int64_t> held;
  for (const auto& [id, entry] : entries_) ++held[entry.connection];
  entries_.erase(std::ranges::min_element(entries_, {}, [&](const auto& item) {
    return std::pair(-held[item.second.connection], item.second.expiry.when());
  }));
}

}  // namespace coldbase::gateway

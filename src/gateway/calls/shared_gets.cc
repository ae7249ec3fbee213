#include "gateway/calls/shared_gets.h"

#include <chrono>
#include <condition_variable>
#include <future>
#include <utility>
#include <vector>

#include "base/guard.h"

namespace coldbase::gateway {
namespace {

constexpr std::size_t kLargestParty = 32;
// For the call before it to end.
constexpr std::chrono::milliseconds kLongestGathering(2);
constexpr std::chrono::milliseconds kLongestSharedCall(250);
// A server reads a call's rows one after another, so rows from disk are better asked for apart.
constexpr std::chrono::milliseconds kSlowRow(2);
// After a call that was in vain, sharing rests for this many times as long as that took.
constexpr int kRestPerWaste = 10;
constexpr std::chrono::milliseconds kShortestRest(20);

}  // namespace

struct SharedGets::Party {
  std::vector<std::string_view> keys;
  std::condition_variable may_leave;
  std::vector<hbase::Row> rows;  // Empty if the call has failed.
  std::promise<void> ending;
  std::shared_future<void> ended = ending.get_future().share();
};

Result<hbase::Row> SharedGets::Get(const Kind& kind, std::string_view key, Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (Deadline::Clock::now() < paused_until_) {
    lock.unlock();
    return GetAlone(kind, key, deadline);
  }
  const auto lane = lanes_.try_emplace(kind).first;
  if (lane->second.calls == 0) {
    ++lane->second.calls;
    lock.unlock();
    Result<hbase::Row> row = Guarded([&] { return GetAlone(kind, key, deadline); });
    lock.lock();
    EndCall(lane);
    return row;
  }

  const auto party = lane->second.gathering ? lane->second.gathering : std::make_shared<Party>();
  const std::size_t place = party->keys.size();
  party->keys.push_back(key);
  lane->second.gathering = party->keys.size() < kLargestParty ? party : nullptr;
  if (place == 0) {
    Lead(lane, *party, deadline, lock);
    lock.unlock();
    party->ending.set_value();
  } else {
    lock.unlock();
    party->ended.wait();
  }
  if (party->rows.empty()) return GetAlone(kind, key, deadline);
  return std::move(party->rows[place]);
}

void SharedGets::Lead(Lanes::iterator lane, Party& party, Deadline deadline,
                      std::unique_lock<std::mutex>& lock) {
  ++lane->second.calls;
  party.may_leave.wait_for(lock, kLongestGathering, [&] { return lane->second.calls == 1; });
  if (lane->second.gathering.get() == &party) lane->second.gathering = nullptr;
  lock.unlock();

  const Kind& kind = lane->first;
  const auto start = Deadline::Clock::now();
  auto rows = Guarded([&] {
    return client_.Get(kind.table, party.keys, kind.columns, deadline.AtMost(kLongestSharedCall),
                       kind.versions);
  });
  const auto end = Deadline::Clock::now();
  if (rows) party.rows = std::move(*rows);

  lock.lock();
  if (!rows || (party.keys.size() > 1 && end - start > kSlowRow * party.keys.size()))
    paused_until_ = end + kShortestRest + (end - start) * kRestPerWaste;
  EndCall(lane);
}

void SharedGets::EndCall(Lanes::iterator lane) {
  if (--lane->second.calls == 0) {
    lanes_.erase(lane);
  } else if (lane->second.gathering) {
    lane->second.gathering->may_leave.notify_one();
  }
}

Result<hbase::Row> SharedGets::GetAlone(const Kind& kind, std::string_view key, Deadline deadline) {
  CB_ASSIGN(std::vector<hbase::Row> rows,
            client_.Get(kind.table, {&key, 1}, kind.columns, deadline, kind.versions));
  return std::move(rows.front());
}

}  // namespace coldbase::gateway

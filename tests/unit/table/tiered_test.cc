// The parts of a tiered table that need no server. tests/sql/tiered has the rest.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <future>
#include <map>

#include "table/tiered/key_filter.h"
#include "table/tiered/move_latch.h"

namespace coldbase::table {
namespace {

using std::chrono::milliseconds;

// A side table with no isolation and no locks.
class MemorySide final : public TierServices, public SideTable {
 public:
  Result<std::unique_ptr<PrivateTransaction>> Begin(
      PrivateTransaction::Isolation /*isolation*/) override {
    return std::unique_ptr<PrivateTransaction>(std::make_unique<Transaction>(*this));
  }
  std::uint64_t Clock() override { return 0; }

  Result<std::optional<std::string>> Get(std::uint64_t group, std::string_view name,
                                         Lock /*lock*/) override {
    const auto row = groups_[group].find(name);
    return row == groups_[group].end() ? std::nullopt : std::optional(row->second);
  }
  Status Scan(std::uint64_t group, std::string_view from, const Visit& visit) override {
    for (auto row = groups_[group].lower_bound(from); row != groups_[group].end(); ++row) {
      CB_ASSIGN(const bool goes_on, visit(row->first, row->second));
      if (!goes_on) break;
    }
    return {};
  }
  Result<bool> Insert(std::uint64_t group, std::string_view name, std::string_view value) override {
    return groups_[group].emplace(name, value).second;
  }
  Status Update(std::uint64_t group, std::string_view name, std::string_view value) override {
    if (groups_[group].contains(name)) groups_[group][std::string(name)] = value;
    return {};
  }
  Status Delete(std::uint64_t group, std::string_view name) override {
    groups_[group].erase(std::string(name));
    return {};
  }

 private:
  class Transaction final : public PrivateTransaction {
   public:
    explicit Transaction(SideTable& side) : side_(side) {}
    SideTable& side() override { return side_; }
    Status Commit() override { return {}; }

   private:
    SideTable& side_;
  };

  std::map<std::uint64_t, std::map<std::string, std::string, std::less<>>> groups_;
};

constexpr db::TierId kTier = 99;
constexpr std::uint64_t kSet = 7;

std::string KeyNumber(int number) {
  return fmt::format("{:0{}}", number, number % 2 == 0 ? 8 : 30);
}

int CountContained(KeyFilter& filter, std::uint32_t index_id, int first, int end) {
  int contained = 0;
  for (int number = first; number < end; ++number)
    contained += filter.MayContain(index_id, KeyNumber(number)).value() ? 1 : 0;
  return contained;
}

TEST(KeyFilter, HasEveryKeyAndFewOthersAsItGrowsAndAfterARestart) {
  constexpr int kBatch = 25'000;
  MemorySide side;
  KeyFilter filter(side, kTier, kSet);
  for (int end = kBatch; end <= 4 * kBatch; end += kBatch) {
    const auto batch = std::make_shared<FilterBatch>();
    for (int number = end - kBatch; number < end; ++number) batch->Add(1, KeyNumber(number));
    batch->Seal();
    ASSERT_TRUE(filter.Add(batch));
    EXPECT_EQ(CountContained(filter, 1, 0, end), end);
    EXPECT_LT(CountContained(filter, 1, end, end + 100'000), 100);
    for (const std::string& segment : batch->segments())
      ASSERT_TRUE(SideRows(side, kTier).AddFilterSegment(kSet, segment));
  }
  KeyFilter restarted(side, kTier, kSet);
  EXPECT_EQ(CountContained(restarted, 1, 0, 4 * kBatch), 4 * kBatch);
  EXPECT_LT(CountContained(restarted, 2, 0, 4 * kBatch), 100);
}

TEST(SideRows, KeepsTombstonesOfLongKeysApart) {
  MemorySide side;
  SideRows rows(side, kTier);
  const std::string stem(3000, 'k');
  ASSERT_TRUE(rows.WriteTombstone(kSet, {stem + "a"}));
  EXPECT_TRUE(rows.HasTombstone(kSet, stem + "a").value());
  EXPECT_FALSE(rows.HasTombstone(kSet, stem + "b").value());
  EXPECT_FALSE(rows.HasTombstone(kSet + 1, stem + "a").value());
  EXPECT_EQ(rows.ListTombstones(kSet, 10).value(), std::vector{Tombstone{stem + "a"}});
}

TEST(MoveLatch, AMoveWaitsForEarlierStatementsOnly) {
  MoveLatch latch;
  const std::size_t earlier = latch.Enter();
  EXPECT_FALSE(latch.AwaitEarlierStatements(Deadline::After(milliseconds(5))));
  // An attempt that has given up must not make the next one forget the statement.
  EXPECT_FALSE(latch.AwaitEarlierStatements(Deadline::After(milliseconds(5))));
  latch.Leave(earlier);
  EXPECT_TRUE(latch.AwaitEarlierStatements(Deadline::After(milliseconds(5))));
}

TEST(MoveLatch, AMoveAndAReaderOfColdRowsExcludeEachOther) {
  MoveLatch latch;
  latch.Share();
  EXPECT_FALSE(latch.TryLock(Deadline::After(milliseconds(5))));
  latch.Unshare();
  ASSERT_TRUE(latch.TryLock(Deadline::After(milliseconds(5))));
  const auto shared = std::async(std::launch::async, [&] { latch.Share(); });
  EXPECT_EQ(shared.wait_for(milliseconds(20)), std::future_status::timeout);
  latch.Unlock();
}

}  // namespace
}  // namespace coldbase::table

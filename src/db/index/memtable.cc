#include "db/index/memtable.h"

#include <algorithm>

#include <mutex>
#include <utility>

#include "base/bytes.h"
#include "db/index/entry_sort.h"
#include "format/row.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kTreeNodeBytes = 40;

}  // namespace

std::size_t MemTable::CountBytes() const {
  return rows_.bytes() + log_.size() * (sizeof(Entry) + kTreeNodeBytes);
}

std::size_t MemTable::Add(std::string_view key, std::string_view row) {
  const std::scoped_lock lock(mutex_);
  return AddUnshared(key, row);
}

std::size_t MemTable::AddUnshared(std::string_view key, std::string_view row) {
  auto* const bytes = static_cast<char*>(rows_.allocate(key.size() + row.size(), 1));
  std::ranges::copy(row, std::ranges::copy(key, bytes).out);
  const Entry& entry =
      log_.emplace_back(Entry{bytes, row.size(), static_cast<std::uint32_t>(key.size()),
                              static_cast<std::uint32_t>(log_.size())});
  if (log_.size() == 1) {
    least_key_ = greatest_key_ = entry.key();
  } else if (key > greatest_key_) {
    greatest_key_ = entry.key();
  } else {
    ascending_ = false;
    least_key_ = std::min(least_key_, entry.key());
  }
  return CountBytes();
}

void MemTable::Undo(std::size_t first) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = first; i < log_.size(); ++i) log_[i].undone = 1;
}

std::size_t MemTable::size() const {
  const std::shared_lock lock(mutex_);
  return log_.size();
}

std::size_t MemTable::MemoryBytes() const {
  const std::shared_lock lock(mutex_);
  return CountBytes();
}

bool MemTable::MayContain(std::string_view prefix) const {
  const std::shared_lock lock(mutex_);
  return !log_.empty() && RangeMayContain(least_key_, greatest_key_, prefix);
}

std::pmr::vector<const MemTable::Entry*> MemTable::Sorted(std::size_t first,
                                                          std::size_t end) const {
  std::pmr::vector<const Entry*> entries(MappedMemory());
  entries.reserve(end - first);
  {
    const std::shared_lock lock(mutex_);
    for (std::size_t i = first; i < end; ++i) {
      if (log_[i].undone == 0) entries.push_back(&log_[i]);
    }
    if (ascending_) return entries;
  }
  SortEntries(entries);
  return entries;
}

std::shared_ptr<MemTable> MemTable::Slice(std::size_t first, std::size_t end, std::string_view low,
                                          std::string_view high) const {
  auto slice = std::make_shared<MemTable>();
  const std::shared_lock lock(mutex_);
  for (std::size_t i = first; i < end; ++i) {
    const Entry& entry = log_[i];
    if (entry.undone == 0 && low <= entry.key() && entry.key() <= high)
      slice->AddUnshared(entry.key(), entry.row());
  }
  return slice;
}

void MemTable::AppendNewestRows(std::string& out, std::size_t visible) const {
  std::string_view previous;
  for (const Entry* entry : Sorted(0, visible)) {
    if (entry->key() != previous) AppendSized(out, entry->row());
    previous = entry->key();
  }
}

std::shared_lock<std::shared_mutex> MemTable::LockTree(std::size_t visible) const {
  std::shared_lock reading(mutex_);
  if (tree_.size() >= visible) return reading;
  reading.unlock();
  {
    const std::scoped_lock writing(mutex_);
    while (tree_.size() < visible) tree_.insert(tree_.end(), &log_[tree_.size()]);
  }
  reading.lock();
  return reading;
}

std::uint64_t MemTable::Estimate(std::size_t visible, std::string_view low,
                                 std::string_view high) const {
  constexpr std::size_t kCountedExactly = 512;
  constexpr std::size_t kSamples = 256;
  const auto below_high = [&](const Entry& entry) { return high.empty() || entry.key() < high; };
  const auto lock = LockTree(visible);
  // A short range is counted in the tree. A longer range is estimated from a sample of all entries.
  std::uint64_t counted = 0;
  for (auto at = tree_.lower_bound(Position{low, SIZE_MAX}); counted < kCountedExactly; ++at) {
    if (at == tree_.end() || !below_high(**at)) return counted;
    ++counted;
  }
  std::uint64_t sampled = 0;
  for (std::size_t i = 0; i < kSamples; ++i) {
    const Entry& entry = log_[i * visible / kSamples];
    sampled += entry.key() >= low && below_high(entry) ? 1 : 0;
  }
  return std::max(counted, sampled * visible / kSamples);
}

class MemTable::TreeCursor final : public Cursor {
 public:
  TreeCursor(std::shared_ptr<const MemTable> table, std::size_t visible,
             const format::Schema& schema)
      : table_(std::move(table)), tree_(table_->tree_), visible_(visible), schema_(schema) {}

  Status Seek(std::string_view key) override {
    const auto lock = table_->LockTree(visible_);
    FindNextVisible(tree_.lower_bound(Position{key, SIZE_MAX}));
    return {};
  }

  Status SeekBefore(std::string_view key) override {
    const auto lock = table_->LockTree(visible_);
    FindPreviousVisible(key.empty() ? tree_.end() : tree_.lower_bound(Position{key, SIZE_MAX}));
    return {};
  }

  Status Next() override {
    const auto lock = table_->LockTree(visible_);
    auto next = std::next(at_);
    // A frequently updated key has many versions, so seek past them instead of stepping.
    if (next != tree_.end() && (*next)->key() == key()) {
      next = tree_.upper_bound(Position{key(), 0});
    }
    FindNextVisible(next);
    return {};
  }

  Status Prev() override {
    const auto lock = table_->LockTree(visible_);
    FindPreviousVisible(Newest(at_));
    return {};
  }

  bool MayContain(std::string_view prefix) const override { return table_->MayContain(prefix); }
  bool Valid() const override { return entry_ != nullptr; }
  std::string_view key() override { return entry_->key(); }
  bool deleted() const override { return format::IsTombstone(entry_->row()); }
  Status Read(std::span<const std::uint32_t> /*columns*/, std::span<format::Value> row) override {
    return format::ReadRow(entry_->row(), schema_, row);
  }

 private:
  bool Visible(Tree::const_iterator at) const {
    return (*at)->ordinal < visible_ && (*at)->undone == 0;
  }

  // Returns the newest version of the key at `at`, which comes first in the tree.
  Tree::const_iterator Newest(Tree::const_iterator at) const {
    if (at == tree_.begin() || (*std::prev(at))->key() != (*at)->key()) return at;
    return tree_.lower_bound(Position{(*at)->key(), SIZE_MAX});
  }

  void FindNextVisible(Tree::const_iterator at) {
    while (at != tree_.end() && !Visible(at)) ++at;
    at_ = at;
    entry_ = at == tree_.end() ? nullptr : *at;
  }

  void FindPreviousVisible(Tree::const_iterator end) {
    entry_ = nullptr;
    while (end != tree_.begin()) {
      const auto newest = Newest(std::prev(end));
      for (at_ = newest; at_ != end; ++at_) {
        if (!Visible(at_)) continue;
        entry_ = *at_;
        return;
      }
      end = newest;
    }
  }

  const std::shared_ptr<const MemTable> table_;
  const Tree& tree_;
  const std::size_t visible_;
  const format::Schema& schema_;
  Tree::const_iterator at_;
  const Entry* entry_ = nullptr;
};

std::unique_ptr<Cursor> MemTable::NewCursor(std::shared_ptr<const MemTable> table,
                                            std::size_t visible, const format::Schema& schema) {
  return std::make_unique<TreeCursor>(std::move(table), visible, schema);
}

}  // namespace coldbase::db

#include "db/index/entry_sort.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <span>

#include "base/thread_pool.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kEntriesWorthAThread = 20'000;

// Holds the start of a key as integers, so that most comparisons need not follow the pointer.
struct SortItem {
  std::array<std::uint64_t, 3> head{};
  const MemTable::Entry* entry = nullptr;

  explicit SortItem(const MemTable::Entry* source) : entry(source) {
    std::memcpy(head.data(), source->bytes, std::min<std::size_t>(sizeof head, source->key_size));
    for (std::uint64_t& word : head) word = be64toh(word);
  }

  bool operator<(const SortItem& other) const {
    for (std::size_t word = 0; word < head.size(); ++word) {
      if (head[word] != other.head[word]) return head[word] < other.head[word];
    }
    const int order = entry->key().compare(other.entry->key());
    return order != 0 ? order < 0 : entry->ordinal > other.entry->ordinal;
  }
};

// Uses a merge sort, since the entries of an index often arrive in short sorted sequences.
std::vector<SortItem> SortedItems(std::span<const MemTable::Entry* const> entries) {
  std::vector<SortItem> items(entries.begin(), entries.end());
  std::stable_sort(items.begin(), items.end());
  return items;
}

}  // namespace

void SortEntries(std::vector<const MemTable::Entry*>& entries, ThreadPool* pool) {
  const std::size_t half = entries.size() / 2;
  Task<Result<std::vector<SortItem>>> helper;
  helper.Start(entries.size() >= kEntriesWorthAThread ? pool : nullptr,
               [&]() -> Result<std::vector<SortItem>> {
                 return SortedItems(std::span(entries).first(half));
               });
  const std::vector<SortItem> later = SortedItems(std::span(entries).subspan(half));
  const Result<std::vector<SortItem>> earlier = helper.Await();
  if (!earlier) throw std::bad_alloc();

  auto left = earlier->begin();
  auto right = later.begin();
  for (const MemTable::Entry*& entry : entries) {
    const bool from_left = right == later.end() || (left != earlier->end() && *left < *right);
    entry = (from_left ? left++ : right++)->entry;
  }
}

}  // namespace coldbase::db

// A radix sort on eight bytes of the keys at a time. The entries of a secondary index mostly arrive
// in the order of the primary key, which ends their keys. The sort is stable, so entries that agree
// in their first bytes are often in order already, and need no further pass.
#include "db/index/entry_sort.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "base/arena.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kMinRadixItems = 128;
constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

// Holds 16 bytes of a key as integers, so that most comparisons need not follow the pointer. Only
// items whose keys agree before those bytes may be compared.
struct SortItem {
  std::uint64_t word = 0;
  std::uint64_t next_word = 0;
  const MemTable::Entry* entry = nullptr;

  bool operator<(const SortItem& other) const {
    if (word != other.word) return word < other.word;
    if (next_word != other.next_word) return next_word < other.next_word;
    const int order = entry->key().compare(other.entry->key());
    return order != 0 ? order < 0 : entry->ordinal > other.entry->ordinal;
  }
};

// Items whose keys agree before `offset`, and whose words are those from `offset` on.
struct SortGroup {
  std::span<SortItem> items;
  std::size_t offset = 0;
};

// The bytes past the end of the key count as zeros.
std::uint64_t WordAt(std::string_view key, std::size_t offset) {
  std::uint64_t word = 0;
  if (offset + kWordBytes <= key.size()) {
    std::memcpy(&word, key.data() + offset, kWordBytes);
    return be64toh(word);
  }
  for (std::size_t at = offset; at < key.size(); ++at) {
    word |= std::uint64_t{static_cast<std::uint8_t>(key[at])} << (56 - 8 * (at - offset));
  }
  return word;
}

// Makes one stable pass for each byte in which the words differ.
void SortByWord(std::span<SortItem> items, std::span<SortItem> scratch) {
  if (std::ranges::is_sorted(items, {}, &SortItem::word)) return;
  std::uint64_t differing = 0;
  for (const SortItem& item : items) differing |= item.word ^ items.front().word;
  std::span<SortItem> from = items;
  std::span<SortItem> to = scratch.first(items.size());
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if (((differing >> shift) & 0xFF) == 0) continue;
    std::array<std::uint32_t, 256> places{};
    for (const SortItem& item : from) ++places[(item.word >> shift) & 0xFF];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::uint32_t{0});
    for (const SortItem& item : from) to[places[(item.word >> shift) & 0xFF]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::copy(from, items.begin());
}

// Sorts the items of a group that have equal words, or adds them to `pending` as a group.
void SortTies(const SortGroup& ties, std::vector<SortGroup>& pending) {
  const std::size_t offset = ties.offset + kWordBytes;
  const auto goes_on = [&](const SortItem& item) { return item.entry->key_size > offset; };
  if (std::is_sorted(ties.items.begin(), ties.items.end())) return;
  if (ties.items.size() < kMinRadixItems || std::ranges::none_of(ties.items, goes_on)) {
    std::sort(ties.items.begin(), ties.items.end());
    return;
  }
  for (SortItem& item : ties.items) {
    item.word = std::exchange(item.next_word, WordAt(item.entry->key(), offset + kWordBytes));
  }
  pending.push_back({ties.items, offset});
}

void RadixSort(std::span<SortItem> items) {
  std::pmr::vector<SortItem> scratch(items.size(), MappedMemory());
  for (std::vector<SortGroup> pending{{items, 0}}; !pending.empty();) {
    const SortGroup group = pending.back();
    pending.pop_back();
    SortByWord(group.items, scratch);
    for (auto first = group.items.begin(); first != group.items.end();) {
      const auto differs = [&](const SortItem& item) { return item.word != first->word; };
      const auto end = std::find_if(first, group.items.end(), differs);
      SortTies({{first, end}, group.offset}, pending);
      first = end;
    }
  }
}

}  // namespace

void SortEntries(std::span<const MemTable::Entry*> entries) {
  std::pmr::vector<SortItem> items(MappedMemory());
  items.reserve(entries.size());
  for (const MemTable::Entry* entry : entries) {
    items.push_back({WordAt(entry->key(), 0), WordAt(entry->key(), kWordBytes), entry});
  }
  if (items.size() < kMinRadixItems) {
    std::sort(items.begin(), items.end());
  } else {
    RadixSort(items);
  }
  std::ranges::transform(items, entries.begin(), &SortItem::entry);
}

}  // namespace coldbase::db

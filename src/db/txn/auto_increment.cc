#include "db/txn/auto_increment.h"

#include <algorithm>

namespace coldbase::db {
namespace {

constexpr std::uint64_t kMaxSpare = std::uint64_t{1} << 16;
constexpr std::size_t kIntervalsKept = 16;

std::uint64_t SaturatingAdd(std::uint64_t left, std::uint64_t right) {
  return left > UINT64_MAX - right ? UINT64_MAX : left + right;
}

// The sequence's first value at or after `from`.
std::uint64_t Align(const Sequence& sequence, std::uint64_t from) {
  if (from <= sequence.offset) return sequence.offset;
  const std::uint64_t past = (from - sequence.offset) % sequence.step;
  return past == 0 ? from : SaturatingAdd(from, sequence.step - past);
}

// One past the last of `count` values that start at `first`.
std::uint64_t EndOf(const Sequence& sequence, std::uint64_t first, std::uint64_t count) {
  const std::uint64_t more = std::min(count - 1, (sequence.most - first) / sequence.step);
  return SaturatingAdd(first + more * sequence.step, 1);
}

}  // namespace

AutoIncrement::Range& AutoIncrement::RangeOf(TableId table, std::uint64_t emptied_at) {
  if (ranges_.size() > prune_at_) {
    const Snapshot state = journal_.Current();
    std::erase_if(ranges_, [&](const auto& item) { return !state->Find(item.first); });
    prune_at_ = 2 * ranges_.size() + 64;
  }
  Range& range = ranges_[table];
  if (range.emptied_at < emptied_at) range = {.emptied_at = emptied_at};
  return range;
}

AutoIncrement::Range& AutoIncrement::RangeOf(const Table& table) {
  Range& range = RangeOf(table.id, table.emptied_at);
  if (range.emptied_at == table.emptied_at && range.next < table.auto_increment_floor) {
    // The floor has passed this server's range, so another server is inserting too. It would pass a
    // long range just as soon, so start again with short ones.
    if (range.end != 0) range.spare = 0;
    range.next = table.auto_increment_floor;
  }
  return range;
}

Result<std::uint64_t> AutoIncrement::Take(const TableRef& ref, const Sequence& sequence,
                                          std::uint64_t count) {
  while (true) {
    const Snapshot state = journal_.Current();
    CB_ASSIGN(const Table* table, state->Resolve(ref));
    {
      const std::scoped_lock lock(mutex_);
      Range& range = RangeOf(*table);
      const std::uint64_t first = Align(sequence, range.next);
      if (first > sequence.most) return first;
      if (const std::uint64_t end = EndOf(sequence, first, count); end <= range.end) {
        range.next = end;
        return first;
      }
    }
    CB_TRY(Reserve(ref, sequence, count));
  }
}

// Extends this server's range so that it has room for `count` more values. If another server has
// reserved values in the meantime, the range continues above them.
Status AutoIncrement::Reserve(const TableRef& ref, const Sequence& sequence, std::uint64_t count) {
  Range granted;
  std::uint64_t from = 0;
  const auto reserve = [&](const Catalog& catalog) -> Result<Operations> {
    CB_ASSIGN(const Table* table, catalog.Resolve(ref));
    const std::uint64_t found = table->auto_increment;
    const std::scoped_lock lock(mutex_);
    granted = RangeOf(*table);
    if (found > granted.end) granted.next = std::max(granted.next, found);
    granted.end = from = found;
    const std::uint64_t first = Align(sequence, granted.next);
    if (first > sequence.most) return Operations();
    // A crash wastes the spare values, so a column with few values left gets few spare ones.
    const std::uint64_t need = EndOf(sequence, first, count);
    granted.end = std::max(found, need + std::min(granted.spare, (sequence.most - first) / 256));
    return Operations{SetAutoIncrement{ref.id, granted.end}};
  };
  CB_ASSIGN(const Snapshot state, journal_.SubmitHarmless({reserve}, settings_.NewDeadline()));

  CB_ASSIGN(const Table* table, state->Resolve(ref));
  const std::scoped_lock lock(mutex_);
  Range& range = RangeOf(*table);
  if (range.emptied_at != granted.emptied_at || granted.end < range.end) return {};
  range.next = std::max(range.next, granted.next);
  range.end = granted.end;
  if (!range.owned.empty() && range.owned.back().second == from) {
    range.owned.back().second = granted.end;
  } else {
    if (range.owned.size() == kIntervalsKept) range.owned.erase(range.owned.begin());
    range.owned.emplace_back(from, granted.end);
  }
  range.spare = std::min(4 * range.spare + 8, kMaxSpare);
  return {};
}

Result<std::uint64_t> AutoIncrement::ReserveForCaller(const TableRef& ref, std::uint64_t least,
                                                      const Sequence& sequence,
                                                      std::uint64_t count) {
  while (true) {
    const Snapshot state = journal_.Current();
    CB_ASSIGN(const Table* table, state->Resolve(ref));
    {
      const std::scoped_lock lock(mutex_);
      Range& range = RangeOf(*table);
      if (least > range.next) range.next = least;
      const std::uint64_t first = Align(sequence, range.next);
      if (first > sequence.most || EndOf(sequence, first, count) <= range.end) return range.next;
    }
    CB_TRY(Reserve(ref, sequence, count));
  }
}

Status AutoIncrement::TakeValue(const TableRef& ref, std::uint64_t value) {
  for (bool reserved = false;; reserved = true) {
    const Snapshot state = journal_.Current();
    CB_ASSIGN(const Table* table, state->Resolve(ref));
    {
      const std::scoped_lock lock(mutex_);
      Range& range = RangeOf(*table);
      const auto holds = [&](const auto& interval) {
        return value >= interval.first && value < interval.second;
      };
      if (std::ranges::any_of(range.owned, holds)) {
        range.next = std::max(range.next, value + 1);
        return {};
      }
      if (reserved) break;
      range.next = std::max(range.next, value);
    }
    CB_TRY(Reserve(ref, {}, 1));
  }
  return Fail(ErrorCode::kConflict,
              "another server has reserved that AUTO_INCREMENT value; retry the transaction");
}

void AutoIncrement::Raise(TableId table, std::uint64_t emptied_at, std::uint64_t next) {
  const std::scoped_lock lock(mutex_);
  Range& range = RangeOf(table, emptied_at);
  range.next = std::max(range.next, next);
}

Status AutoIncrement::Advance(const Table& table, std::uint64_t next) {
  const auto advance = [&](const Catalog& catalog) -> Result<Operations> {
    CB_ASSIGN(const Table* now, catalog.Resolve({table.id, table.defined_at}));
    if (now->auto_increment_floor >= next) return Operations();
    return Operations{SetAutoIncrement{table.id, next, true}};
  };
  CB_TRY(journal_.SubmitHarmless({advance}, settings_.NewDeadline()));
  Raise(table.id, table.emptied_at, next);
  return {};
}

std::uint64_t AutoIncrement::Peek(const Table& table) {
  const std::scoped_lock lock(mutex_);
  const Range& range = RangeOf(table);
  if (range.next < range.end || table.auto_increment <= range.end) return range.next;
  return std::max(range.next, table.auto_increment);
}

Status AutoIncrement::ReleaseUnused(Deadline deadline) {
  decltype(ranges_) unused;
  {
    const std::scoped_lock lock(mutex_);
    unused.swap(ranges_);
  }
  std::erase_if(unused, [](const auto& item) { return item.second.next >= item.second.end; });
  if (unused.empty()) return {};
  const auto release = [&](const Catalog& catalog) -> Result<Operations> {
    Operations operations;
    for (const auto& [id, range] : unused) {
      const Table* table = catalog.Find(id);
      if (table != nullptr && table->emptied_at == range.emptied_at &&
          table->auto_increment == range.end) {
        operations.emplace_back(SetAutoIncrement{id, range.next});
      }
    }
    return operations;
  };
  CB_TRY(journal_.Submit({release}, deadline));
  return {};
}

}  // namespace coldbase::db

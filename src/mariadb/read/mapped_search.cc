#include "mariadb/read/mapped_search.h"

#include "cells/row_key.h"
#include "mariadb/killed.h"

namespace coldbase::mariadb {

Result<bool> MappedSearch::Equal(MappedKey::Image key, uchar* record) {
  finished_ = true;
  one_row_ = key.parts == key_.parts();
  if (one_row_) {
    // After a peek the server would start this search again, and so for ever.
    reader_.AllowPeeking(false);
    if (const std::optional<std::string> spelled = key_.EntryKey(table_, schema_, key.bytes)) {
      CB_ASSIGN(const bool found,
                reader_.Seek(mariadb::Start::kFirstOf, *spelled, schema_.key.size(), record));
      if (found) return true;
    }
    if (key_.exact()) return false;
  }
  low_.included = high_.included = true;
  return Start(key, key, record);
}

Result<bool> MappedSearch::Range(const key_range* low, const key_range* high, uchar* record) {
  const auto image = [this](const key_range* end) {
    return end == nullptr ? MappedKey::Image()
                          : MappedKey::Image{end->key, key_.PartsIn(end->length)};
  };
  one_row_ = false;
  low_.included = low == nullptr || low->flag != HA_READ_AFTER_KEY;
  high_.included = high == nullptr || high->flag != HA_READ_BEFORE_KEY;
  return Start(image(low), image(high), record);
}

Result<bool> MappedSearch::Start(MappedKey::Image low, MappedKey::Image high, uchar* record) {
  low_ = {low.parts, key_.SortKey(low), low_.included};
  high_ = {high.parts, key_.SortKey(high), high_.included};
  const MappedKey::Bounds bounds = key_.Around(table_, schema_, low, high);
  reader_.SetBounds(
      bounds.from, bounds.to, [this, bounds](std::string_view key) -> std::optional<std::string> {
        if (!bounds.to.empty() && key >= bounds.to) return "";
        std::optional<std::string> next =
            bounds.sieve ? bounds.sieve->Skip(cells::TakeEscapedPart(key)) : std::nullopt;
        if (!next || next->empty()) return next;
        std::string escaped;
        format::AppendKeyPart(escaped, schema_, 0, format::Value::Bytes(*next));
        return escaped;
      });
  return Sift(reader_.Seek(mariadb::Start::kAtOrAfter, bounds.from, 0, record), record);
}

Result<bool> MappedSearch::Next(uchar* record) {
  return finished_ ? false : Sift(reader_.Next(record), record);
}

Result<bool> MappedSearch::Sift(Result<bool> found, uchar* record) {
  finished_ = true;
  for (; found && *found; found = reader_.Next(record)) {
    const int from_low = key_.SortKey(record, low_.parts).compare(low_.sort_key);
    const int from_high = key_.SortKey(record, high_.parts).compare(high_.sort_key);
    if ((from_low > 0 || (from_low == 0 && low_.included)) &&
        (from_high < 0 || (from_high == 0 && high_.included))) {
      finished_ = one_row_;
      return true;
    }
    reader_.RejectRow();
    if (IsKilled(*table_.in_use)) return Stopped();
  }
  return found;
}

}  // namespace coldbase::mariadb

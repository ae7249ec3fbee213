#include "table/cells/mapped_search.h"

#include "cells/row_key.h"

namespace coldbase::table {

Result<bool> MappedSearch::FindEqual(KeyImage key, Byte* record) {
  finished_ = true;
  one_row_ = key.parts == key_.parts();
  if (one_row_) {
    // After a semi-consistent read, the server would restart this search and get the same read
    // again, without end.
    reader_.AllowSemiConsistentReads(false);
    if (const std::optional<std::string> entry_key = key_.EntryKey(host_, schema_, key.bytes)) {
      CB_ASSIGN(const bool found,
                reader_.Seek(Start::kFirstOf, *entry_key, schema_.key.size(), record));
      if (found) return true;
    }
    if (key_.exact()) return false;
  }
  low_.included = high_.included = true;
  return StartSearch(key, key, record);
}

Result<bool> MappedSearch::FindInRange(const KeyRange& range, Byte* record) {
  const auto image = [this](const std::optional<KeyBound>& end) {
    return end ? KeyImage{end->key.bytes, key_.PartsIn(end->image_bytes)} : KeyImage();
  };
  one_row_ = false;
  low_.included = !range.low || !range.low->after;
  high_.included = !range.high || range.high->after;
  return StartSearch(image(range.low), image(range.high), record);
}

Result<bool> MappedSearch::StartSearch(KeyImage low, KeyImage high, Byte* record) {
  low_ = {low.parts, key_.SortKey(low), low_.included};
  high_ = {high.parts, key_.SortKey(high), high_.included};
  const MappedKey::Bounds bounds = key_.CoverRange(host_, schema_, low, high);
  reader_.SetBounds(
      bounds.from, bounds.to, [this, bounds](std::string_view key) -> std::optional<std::string> {
        if (!bounds.to.empty() && key >= bounds.to) return "";
        std::optional<std::string> next =
            bounds.filter ? bounds.filter->Skip(cells::TakeEscapedPart(key)) : std::nullopt;
        if (!next || next->empty()) return next;
        std::string escaped;
        format::AppendKeyPart(escaped, schema_, 0, format::Value::Bytes(*next));
        return escaped;
      });
  return SkipToRange(reader_.Seek(Start::kAtOrAfter, bounds.from, 0, record), record);
}

Result<bool> MappedSearch::Next(Byte* record) {
  return finished_ ? false : SkipToRange(reader_.Next(record), record);
}

Result<bool> MappedSearch::SkipToRange(Result<bool> found, Byte* record) {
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
    if (host_.IsKilled()) return InterruptedError();
  }
  return found;
}

}  // namespace coldbase::table

#pragma once

#include <optional>
#include <vector>

#include "mariadb/tiered/client_host.h"
#include "mariadb/tiered/cold_filter.h"
#include "mariadb/tiered/hot_writer.h"
#include "mariadb/variables.h"
#include "table/tiered/merged_reader.h"

namespace coldbase::mariadb {

// Remembers how the server has asked for rows, so that the merged reader can ask InnoDB in the same
// way when it needs a hot row.
class HotCursor final : public table::SearchHost {
 public:
  struct Request {
    enum class Kind : std::uint8_t { kTableScan, kPosition, kFirst, kLast, kKey, kRange };

    Kind kind = Kind::kTableScan;
    key_range start{};  // For kPosition, its key is the position. A range's ends may have no key.
    key_range end{};
    bool equal = false;
    bool sorted = false;
  };
  enum class Step : std::uint8_t { kTableScan, kNext, kNextSame, kPrevious, kRange };

  HotCursor(TABLE& table, handler& inner, ClientHost& client, HotWriter& by_key,
            const table::RowMapping& mapping, db::ScanSavings& savings)
      : table_(table),
        inner_(inner),
        client_(client),
        by_key_(by_key),
        mapping_(mapping),
        savings_(savings) {}

  void BeginStatement(VisibleTier visible) { visible_ = visible; }
  void EndStatement() { filter_.reset(); }
  // For a cursor whose rows the server will read again by their positions.
  void ForbidAggregates() { may_aggregate_ = false; }
  void Open(uint key) { key_ = key; }
  Request& NewRequest(Request::Kind kind) {
    repositioned_ = false;
    request_.kind = kind;
    return request_;
  }
  void SetStep(Step step) { step_ = step; }
  Request::Kind kind() const { return request_.kind; }
  void Announce(bool scanned) const {
    if (filter_) filter_->Announce(scanned);
  }

  Result<bool> FirstHot(uchar* record) override;
  Result<bool> NextHot(uchar* record) override;
  Result<bool> SeekHotPastKey(uchar* record) override;
  Result<bool> SeekHotToRecord(uchar* record) override;
  Result<bool> LockHotVersion(const uchar* record, db::LockMode lock) override;
  bool MayWantCold(const table::Summary& summary) override;
  std::vector<bool> WantedFields() override;
  db::Scan* ColdScan(bool may_aggregate) override;
  bool AcceptsCold(const uchar* record) override;

 private:
  int ReadFirst(uchar* record);
  int ReadNext(uchar* record);
  Result<bool> Found(int error);
  bool IsBackward() const;
  ColdFilter& filter();

  TABLE& table_;
  handler& inner_;
  ClientHost& client_;
  HotWriter& by_key_;
  const table::RowMapping& mapping_;
  db::ScanSavings& savings_;
  VisibleTier visible_ = VisibleTier::kAll;
  std::optional<ColdFilter> filter_;
  uint key_ = 0;
  Request request_;
  Step step_ = Step::kNext;
  bool may_aggregate_ = true;
  bool repositioned_ = false;
  std::vector<uchar> own_key_;
};

}  // namespace coldbase::mariadb

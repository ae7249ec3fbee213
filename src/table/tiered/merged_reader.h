// Reads the hot and the cold rows of one index as one sequence.
//
// Most searches never concern the cold part, and are simply passed on to InnoDB. Otherwise each
// tier has a next row, its head, and the reader returns the one that comes first. Both are read
// into the server's record, so a head that has to wait is kept aside. The cold part is opened only
// when the hot head has reached the keys that the summary allows it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "db/scan/scan.h"
#include "table/layout/key_search.h"
#include "table/tiered/cold_view.h"

namespace coldbase::table {

struct Search {
  Start start = Start::kAtOrAfter;
  KeyImage key;                 // It has no parts for the first or the last row.
  std::optional<KeyBound> end;  // Of a forward range.
  // False if the server takes the rows in any order. All cold rows then come first.
  bool ordered = true;
  // The statement may promote the rows that it finds, and holds gap locks.
  bool promotes_into_gaps = false;
  // It locks gaps, and is going to read the whole range.
  bool locks_whole_range = false;
};

// The adapter's side of a search. Each read returns whether it has put a row into the record.
class SearchHost {
 public:
  virtual ~SearchHost() = default;

  // InnoDB's first and next row, in the way that the server has asked for them.
  virtual Result<bool> FirstHot(Byte* record) = 0;
  virtual Result<bool> NextHot(Byte* record) = 0;
  // After these two, NextHot goes on without regard to the search's key or end. The first moves
  // past all keys that begin with the search's key. The second goes to the first row, in the
  // search's direction, that agrees with the record in the index's declared parts or lies beyond.
  virtual Result<bool> SeekHotPastKey(Byte* record) = 0;
  virtual Result<bool> SeekHotToRecord(Byte* record) = 0;

  // Locks what the hot part has under the record's primary key, even a deleted version, and returns
  // whether that is a live row. It changes neither the record nor the search.
  virtual Result<bool> LockHotVersion(const Byte* record, db::LockMode lock) = 0;

  // False if the statement wants no row that the summary describes.
  virtual bool MayWantCold(const Summary& summary) = 0;
  virtual std::vector<bool> WantedFields() = 0;
  // A scan that leaves out unwanted cold rows, or null. It must last as long as the statement.
  virtual db::Scan* ColdScan(bool may_aggregate) = 0;
  // Checks what InnoDB would have checked for the server, such as a pushed index condition.
  virtual bool AcceptsCold(const Byte* record) = 0;
};

// For one thread at a time. Both arguments must outlive it.
class MergedReader {
 public:
  MergedReader(ColdView& view, SearchHost& host);

  void Open(std::uint32_t index);
  void Close();
  void ReleaseBlobs() { reader_->ReleaseBlobs(); }

  // The search's keys must stay valid until the next Seek. Each read returns whether there was a
  // row. A search never changes its direction.
  Result<bool> Seek(const Search& search, Byte* record);
  // With `within_key`, a search for a key ends with the rows that have it.
  Result<bool> Next(bool within_key, Byte* record) {
    if (only_hot_ && (within_key || search_.start != Start::kFirstOf)) [[likely]]
      return NoteHotRead(host_.NextHot(record));
    return NextOfBoth(within_key, record);
  }
  bool forward() const { return IsForward(search_.start); }

  // Whether the last row read is a cold one.
  bool on_cold_row() const { return on_cold_row_; }
  // Whether ColdScan's scan chose that row, which may then be a partial aggregate.
  bool scanned() const { return on_cold_row_ && reader_->scanning(); }
  // Says that the last row read now has a hot version, which this search must not return.
  void NotePromotion(const Byte* new_record);

  // These are as in RowReader, for a cold row.
  void RejectColdRow();
  void AllowSemiConsistentReads(bool allow) { semi_consistent_ = allow; }
  bool read_semi_consistently() const { return unlocked_; }

 private:
  enum class State : std::uint8_t { kUnstarted, kHasHead, kNeedsHead, kEnded };
  struct Side {
    State state = State::kUnstarted;
    std::string key;   // Of the head. Only kept while both tiers have rows.
    std::string kept;  // The head's record, while the other head is in the server's record.
  };

  Result<bool> NoteHotRead(Result<bool> found) {
    hot_.state = found && *found ? State::kNeedsHead : State::kEnded;
    return found;
  }
  bool IsUniqueLookup() const;
  void EncodeSearch();
  Result<bool> MayFindCold();
  bool StartsAmongColdKeys();
  bool HotHeadComesBeforeAllCold();
  bool Before(std::string_view left, std::string_view right) const {
    return forward() ? left < right : left > right;
  }
  bool InRange(std::string_view key) const { return key >= low_ && (high_.empty() || key < high_); }

  Status LockColdRowsFirst(Byte* record);
  Result<bool> NextOfBoth(bool within_key, Byte* record);
  Status LeaveKey(Byte* record);
  Result<bool> Merge(Byte* record);
  Result<bool> ReturnHot(Byte* record);
  void PutInRecord(Side& side, Byte* record);
  void MakeRoomFor(Side& side, Byte* record);

  Status FetchHot(Byte* record);
  Status AcceptHot(Result<bool> found, Byte* record);
  Status FetchHotAgain(Byte* record);
  Status FetchCold(Byte* record);
  Result<bool> ReadCold(Byte* record);
  Result<bool> SeekCold(Byte* record);
  // Returns null if the cold rows are to be read one by one.
  Result<db::Scan*> PlanColdScan();
  // Locks and checks the cold head. Returns false, and drops the head, if it is not to be returned.
  Result<bool> ConfirmCold(Byte* record, bool may_skip_lock);
  Status CheckForWriteConflict(ColdView::Row row, const Byte* record);

  ColdView& view_;
  SearchHost& host_;
  const RowMapping& mapping_;
  const std::unique_ptr<RowReader> reader_;
  std::uint32_t index_ = 0;
  bool reader_is_open_ = false;
  bool semi_consistent_ = false;

  Search search_;
  bool unique_lookup_ = false;
  bool only_hot_ = true;
  bool encoded_ = false;  // The next three members are those of `search_`.
  std::string key_;
  std::string low_;
  std::string high_;
  Side hot_;
  Side cold_;
  Side* in_record_ = nullptr;  // Whose head is in the server's record.
  bool hot_ignores_range_ = false;
  std::string returned_key_;  // Of the last row returned by an ordered merge.

  std::string cold_primary_key_;
  std::string record_before_seek_;
  bool looked_up_hidden_row_ = false;
  bool cold_confirmed_ = false;
  bool on_cold_row_ = false;
  bool unlocked_ = false;  // The cold row was returned without its lock, and not yet rejected.
  std::unordered_set<std::string> promoted_;  // Primary keys, for a search that is not ordered.
};

}  // namespace coldbase::table

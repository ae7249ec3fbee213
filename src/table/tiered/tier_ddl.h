// DDL on a tiered table, from start to end.
//
// The server and InnoDB change the definition and the hot part, and recover both after a crash. The
// cold part follows them:
//
// 1. The statement stops moves, and builds a generation that fits the table as it will be. If the
//    stored rows fit as they are, that generation shares their runs, and only new indexes are
//    written.
// 2. Before the server makes its change, the generation is recorded in the side table as pending,
//    with the version of the definition that it replaces. Every DDL statement gives the definition
//    a new version.
// 3. Whoever opens the table next compares the versions, in Tier::Attach. If they differ, the
//    statement took effect, and the pending generation is current. Otherwise it is forgotten. So a
//    crash needs no recovery of its own.
//
// TRUNCATE keeps the definition. It adopts its generation itself, after InnoDB has emptied the hot
// part. A crash between the two leaves the cold rows, and the statement must be run again.
//
// RENAME needs nothing, since the definition holds the tier's id. DROP only marks the tier, whose
// generations are collected after hbase_drop_retention.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "table/layout/alter_request.h"
#include "table/tiered/generation_builder.h"
#include "table/tiered/new_indexes.h"
#include "table/tiered/tier.h"

namespace coldbase::table {

// Chooses rows of the cold part. The scan may be null, or leave out rows that are not chosen.
struct RowChoice {
  db::Scan* scan = nullptr;
  std::function<bool(const Byte* record)> chooses;
};

// One statement's work on one tier. For one thread at a time.
class TierDdl {
 public:
  // The table must be open, under a lock that keeps other DDL out.
  static Result<std::unique_ptr<TierDdl>> Begin(std::shared_ptr<Tier> tier, Progress progress);
  // Use Begin.
  TierDdl(std::shared_ptr<Tier> tier, Progress progress);
  TierDdl(const TierDdl&) = delete;
  TierDdl& operator=(const TierDdl&) = delete;
  ~TierDdl() { tier_->EndDdl(); }

  Tier& tier() const { return *tier_; }
  bool has_cold_rows() const { return tier_->cold()->generation.rows > 0; }
  // Whether a chosen row is neither deleted nor promoted. Writers must have been shut out.
  Result<bool> HasLiveRow(const RowChoice& choice);

  // Step 1. A statement calls at most one of these four.

  // For an ALTER that InnoDB makes in place, while clients write. `convert` makes a record of the
  // altered table from one of the present table. Returns false if the table has to be copied
  // instead, because keys must be checked across both tiers. With `may_check_hot_rows`, a new
  // unique key is no such reason. If must_check_hot_rows is then true, the caller shuts writers
  // out, and calls CheckHotRows before step 2. After kDuplicateKey from either, see ReadDuplicate.
  using Convert = std::function<Result<const Byte*>(const Byte* record)>;
  Result<bool> PrepareInPlace(AlterRequest request, const Convert& convert,
                              bool may_check_hot_rows);
  bool must_check_hot_rows() const { return must_check_hot_rows_; }
  Status CheckHotRows(MoveTransaction& hot);
  // For an ALTER that copies the table. It passes all live cold rows to AddCold, and then each hot
  // row to CheckHot. After kDuplicateKey from any of these, see ReadDuplicate.
  Status BeginCopy(std::shared_ptr<const TableSpec> altered);
  Status AddCold(const Byte* record);
  Status CheckHot(const Byte* record);
  Status EndCopy();
  // Returns the key of the logical schema, and leaves a row with the duplicate value in the record.
  Result<std::uint32_t> ReadDuplicate(Byte* record);
  Status PrepareToRemove(const RowChoice& choice);
  void PrepareToRemoveAll();

  // Step 2. It does nothing if nothing has been prepared.
  Status Propose();
  // For TRUNCATE: proposes, runs `empty_hot_part`, and adopts.
  Status Truncate(const std::function<Status()>& empty_hot_part);

 private:
  struct Prepared {
    BuiltGeneration built;
    Summary summary;
    bool same_rows = false;
  };

  // A generation with no rows, which keeps the AUTO_INCREMENT floor.
  Generation EmptySuccessor() const;
  Status FoldTombstones();
  Status ShareRows(std::shared_ptr<const Layout> altered, const AlterRequest& request);
  Status RewriteRows(std::shared_ptr<const Layout> altered, const Convert& convert);
  Status FinishColdRows();

  const std::shared_ptr<Tier> tier_;
  const Progress progress_;
  const std::shared_ptr<const Layout> layout_;
  std::optional<Prepared> prepared_;
  std::optional<NewIndexes> new_indexes_;
  bool must_check_hot_rows_ = false;

  std::shared_ptr<const Layout> copy_layout_;
  std::unique_ptr<GenerationBuilder> copy_builder_;
  std::optional<GenerationReader> copied_rows_;
  std::optional<std::uint32_t> hot_duplicate_;
  std::string key_;
};

}  // namespace coldbase::table

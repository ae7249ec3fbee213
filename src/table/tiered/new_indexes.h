// The indexes that an ALTER adds to a cold part, whose rows stay as they are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "table/index_build.h"
#include "table/tiered/generation_builder.h"
#include "table/tiered/tier.h"

namespace coldbase::table {

// Call the steps in the order in which they are declared. For one thread at a time.
class NewIndexes {
 public:
  // `altered` has been planned from the tier's layout, and `old_fields` is as in AlterRequest.
  NewIndexes(Tier& tier, std::shared_ptr<const Layout> altered,
             std::vector<std::uint32_t> old_fields, Progress progress);

  // Writes the indexes of the generation's rows, those that tombstones hide included.
  Result<db::BuiltIndexes> Build(const Generation& base);
  // For the generation that has the indexes now. Reads them back past the cache, and adds their
  // keys to the summary and to the key filter.
  Status Summarize(BuiltGeneration& built, Summary& summary);
  // Fails with kDuplicateKey if a hot row and a live cold row share one of the new unique keys.
  // Writers must have been shut out before `hot` began.
  Status CheckHotRows(MoveTransaction& hot, const ColdPart& cold);

  // After kDuplicateKey: as IndexBuild::ReadDuplicate.
  Result<std::uint32_t> ReadDuplicate(Byte* record);

 private:
  Status SummarizeIndex(const db::Table& stored, std::uint32_t index, IndexSummary& summary,
                        FilterBatch& keys) const;
  // Sets `key` to the first parts of the key that a record of the present table gets in the new
  // index. Returns false if one of them is NULL.
  bool ComputeNewKey(std::string& key, std::uint32_t index, std::size_t parts,
                     const Byte* record) const;

  Tier& tier_;
  const std::shared_ptr<const Layout> before_;
  const std::shared_ptr<const Layout> altered_;
  const std::vector<std::uint32_t> old_fields_;
  const Progress progress_;
  const std::vector<std::uint32_t> indexes_;  // Their positions in the altered definition.
  std::optional<IndexBuild> build_;
  std::optional<GenerationReader> cold_rows_;
  std::optional<std::uint32_t> duplicate_in_hot_part_;  // The key of the logical schema.
};

}  // namespace coldbase::table

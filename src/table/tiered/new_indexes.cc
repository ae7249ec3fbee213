#include "table/tiered/new_indexes.h"

#include <algorithm>
#include <string>
#include <utility>

#include "format/key.h"

namespace coldbase::table {

NewIndexes::NewIndexes(Tier& tier, std::shared_ptr<const Layout> altered,
                       std::vector<std::uint32_t> old_fields, Progress progress)
    : tier_(tier),
      before_(tier.layout()),
      altered_(std::move(altered)),
      old_fields_(std::move(old_fields)),
      progress_(std::move(progress)),
      indexes_(IndexesToBuild(before_->definition(), altered_->definition())) {}

// A generation never changes, so one round is enough.
Result<db::BuiltIndexes> NewIndexes::Build(const Generation& base) {
  if (indexes_.empty()) return db::BuiltIndexes();
  CB_ASSIGN(const TableLocation location, tier_.Locate(base));
  IndexBuild& build = build_.emplace(location, before_->definition(), altered_);
  CB_TRY(build.CatchUp(progress_));
  return build.built();
}

Status NewIndexes::Summarize(BuiltGeneration& built, Summary& summary) {
  if (indexes_.empty()) return {};
  CB_ASSIGN(const TableLocation location, tier_.Locate(built.generation));
  CB_ASSIGN(const auto stored, location.Resolve());
  const Summary fresh = Summary::For(altered_->mapping());
  FilterBatch keys;
  for (const std::uint32_t index : indexes_) {
    IndexSummary& own = summary.indexes[index] = fresh.indexes[index];
    own.rows_per_key = built.added.indexes[index].rows_per_key;
    CB_TRY(SummarizeIndex(*stored, index, own, keys));
  }
  keys.Seal();
  built.added_keys = std::make_shared<const FilterBatch>(std::move(keys));
  // The new generation goes on using this filter. If the ALTER fails, the keys do no harm there.
  return tier_.cold()->filter->Add(built.added_keys);
}

Status NewIndexes::SummarizeIndex(const db::Table& stored, std::uint32_t index,
                                  IndexSummary& summary, FilterBatch& keys) const {
  const db::IndexDefinition& definition = stored.definition->indexes[index];
  db::IndexCursor cursor(tier_.database().runs().reader(), stored.SchemaOf(index),
                         stored.indexes[index], db::Tombstones::kSkip, db::Caching::kBypass);
  std::uint64_t entries = 0;
  std::vector<format::Value> entry;
  std::string key;
  CB_TRY(cursor.Seek(""));
  while (cursor.Valid()) {
    summary.AddKey(cursor.key(), entries++);
    if (summary.filter_parts > 0) {
      CB_TRY(cursor.ReadAll(entry));
      key.clear();
      format::AppendKey(key, definition.schema, entry, summary.filter_parts);
      keys.Add(definition.id, key);
    }
    CB_TRY(progress_(0));
    CB_TRY(cursor.Next());
  }
  std::ranges::sort(summary.sample);
  if (entries == stored.rows) return {};
  return Fail(ErrorCode::kCorrupt,
              "the store gave back another index than was written to it, so nothing was changed");
}

bool NewIndexes::ComputeNewKey(std::string& key, std::uint32_t index, std::size_t parts,
                               const Byte* record) const {
  const RowMapping& mapping = altered_->mapping();
  const std::vector<format::Column>& columns = mapping.definition.indexes.front().schema.columns;
  key.clear();
  std::string scratch;
  for (std::size_t i = 0; i < parts; ++i) {
    const IndexPart& part = mapping.indexes[index].parts[i];
    const std::uint32_t old = old_fields_[part.field];
    const format::Value value =
        old == kNoColumn ? columns[mapping.indexes.front().column_of_field[part.field]].Absent()
                         : before_->mapping().fields[old].Read(record);
    if (value.null) return false;
    format::AppendKeyPart(key, mapping.definition.indexes[index].schema, i,
                          part.codec.value().FromValue(value, scratch));
  }
  return true;
}

Status NewIndexes::CheckHotRows(MoveTransaction& hot, const ColdPart& cold) {
  if (cold.generation.rows == 0) return {};
  const RowMapping& mapping = altered_->mapping();
  CB_ASSIGN(const TableLocation location, tier_.Locate(cold.generation));
  GenerationReader& cold_rows = cold_rows_.emplace(location, altered_);
  SideRows side_rows(hot.side(), tier_.id());
  std::string key;
  std::string shorter_key;
  const auto is_taken = [&](std::uint32_t index) -> Result<bool> {
    const std::uint32_t parts = mapping.definition.indexes[index].unique_parts;
    if (parts == 0 || !ComputeNewKey(key, index, parts, hot.record())) return false;
    const auto shorten = [&](std::size_t fewer) -> std::string_view {
      ComputeNewKey(shorter_key, index, fewer, hot.record());
      return shorter_key;
    };
    CB_ASSIGN(const bool may_be_cold, cold.MayHave(index, key, parts, shorten));
    if (!may_be_cold) return false;
    CB_ASSIGN(const bool stored, cold_rows.Find(index, key));
    if (!stored) return false;
    CB_ASSIGN(const bool hidden,
              side_rows.HasTombstone(cold.generation.tombstone_set,
                                     ComputePrimaryKey(mapping, cold_rows.record(), 0)));
    return !hidden;
  };
  return hot.ScanHot(before_->spec().primary_key(), [&]() -> Result<bool> {
    CB_TRY(progress_(0));
    for (const std::uint32_t index : indexes_) {
      CB_ASSIGN(const bool taken, is_taken(index));
      if (!taken) continue;
      duplicate_in_hot_part_ = mapping.indexes[index].key_number;
      return Fail(ErrorCode::kDuplicateKey, "duplicate key");
    }
    return true;
  });
}

Result<std::uint32_t> NewIndexes::ReadDuplicate(Byte* record) {
  if (!duplicate_in_hot_part_) return build_.value().ReadDuplicate(record);
  std::copy_n(cold_rows_.value().record(), altered_->spec().default_record.size(), record);
  return *duplicate_in_hot_part_;
}

}  // namespace coldbase::table

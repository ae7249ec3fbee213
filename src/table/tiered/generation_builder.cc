#include "table/tiered/generation_builder.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/crash_point.h"
#include "base/random.h"
#include "db/index/statistics.h"
#include "format/record.h"
#include "table/table_check.h"
#include "table/tiered/cold_writer.h"

namespace coldbase::table {

GenerationReader::GenerationReader(const TableLocation& location,
                                   std::shared_ptr<const Layout> layout)
    : transaction_(*location.database),
      handle_(location, std::move(layout), *this),
      record_(handle_.layout().spec().default_record) {
  transaction_.set_just_synced(true);
}

void GenerationReader::Open(std::uint32_t index) {
  if (std::exchange(open_index_, index) != index)
    handle_.reader().Open(transaction_, {.view = db::View::kNewest, .whole_rows = true}, index);
}

Result<bool> GenerationReader::Find(std::uint32_t index, std::string_view key) {
  Open(index);
  const std::uint32_t parts = handle_.layout().definition().indexes[index].unique_parts;
  return handle_.reader().Seek(Start::kFirstOf, key, parts, record());
}

Status GenerationReader::ForEachRow(db::Scan* scan, const Visit& visit) {
  Open(0);
  RowReader& reader = handle_.reader();
  reader.PushDown(scan, {});
  const Status visited = [&]() -> Status {
    CB_ASSIGN(bool found, reader.Seek(Start::kAtOrAfter, "", 0, record()));
    while (found) {
      CB_TRY(visit(record()));
      CB_ASSIGN(found, reader.Next(record()));
    }
    return {};
  }();
  reader.PushDown(nullptr, {});
  return visited;
}

namespace {

std::uint64_t HashOfValue(const format::Value& value, std::uint64_t seed) {
  if (value.null) return XXH3_64bits_withSeed(nullptr, 0, ~seed);
  return value.bytes.empty() ? XXH3_64bits_withSeed(&value.integer, sizeof value.integer, seed)
                             : XXH3_64bits_withSeed(value.bytes.data(), value.bytes.size(), seed);
}

// Adds a row to sums like Generation::checksums, or with a `sign` of -1 takes it away. Each hash
// depends on the primary key too, so the sums change if two rows swap their values.
void AddToChecksums(std::vector<std::uint64_t>& checksums, const format::Schema& schema,
                    format::Row entry, int sign = 1) {
  std::uint64_t seed = 0;
  for (const format::KeyPart& part : schema.key) seed = HashOfValue(entry[part.column], seed);
  for (std::size_t column = 0; column < checksums.size(); ++column) {
    if (!schema.columns[column].dropped)
      checksums[column] += static_cast<std::uint64_t>(sign) * HashOfValue(entry[column], seed);
  }
}

const format::Schema& RowSchemaOf(const Layout& layout) {
  return layout.definition().indexes.front().schema;
}

Status CheckStoredRows(const TableLocation& location, std::shared_ptr<const Layout> layout,
                       const Generation& generation, const Progress& progress) {
  GenerationReader reader(location, std::move(layout));
  const auto encoder = reader.handle().layout().NewEncoder(reader.handle().host());
  std::uint64_t rows = 0;
  std::vector<std::uint64_t> checksums(generation.checksums.size());
  const auto add_row = [&] {
    ++rows;
    if (const auto row = encoder->Encode(reader.record(), 0))
      AddToChecksums(checksums, RowSchemaOf(reader.handle().layout()), row->front());
  };
  db::Transaction transaction(*location.database);
  CB_TRY(CheckTable(reader.handle(), transaction,
                    {db::View::kNewest, reader.record(), add_row, progress}));
  if (rows == generation.rows && checksums == generation.checksums) return {};
  return Fail(ErrorCode::kCorrupt,
              fmt::format("the store has {} cold rows, which are not the {} that were moved there; "
                          "restore the store from a backup",
                          rows, generation.rows));
}

}  // namespace

Result<std::unique_ptr<GenerationBuilder>> GenerationBuilder::Start(
    Tier& tier, std::shared_ptr<const Layout> layout, const Generation& base, Progress progress,
    const std::vector<db::BuiltIndex>& new_indexes) {
  if (base.rows > 0) CB_TRY(tier.Locate(base));
  return Create(base.rows > 0 ? base.table : 0, tier, std::move(layout), base, std::move(progress),
                new_indexes);
}

Result<std::unique_ptr<GenerationBuilder>> GenerationBuilder::StartWithRunsOf(
    const db::TableRef& table, Tier& tier, std::shared_ptr<const Layout> layout,
    const Generation& base, Progress progress) {
  CB_TRY(tier.database().compactor().FlushTable(table));
  CB_ASSIGN(auto builder, Create(table.id, tier, std::move(layout), base, std::move(progress)));
  builder->adopts_runs_ = true;
  return builder;
}

Result<std::unique_ptr<GenerationBuilder>> GenerationBuilder::Create(
    db::TableId source, Tier& tier, std::shared_ptr<const Layout> layout, const Generation& base,
    Progress progress, const std::vector<db::BuiltIndex>& new_indexes) {
  db::TableDefinition definition = layout->definition();
  definition.logical_schema = format::EncodeRecord(layout->spec().schema);
  CB_ASSIGN(auto created, tier.database().generations().Create(tier.id(), tier.name(), definition,
                                                               source, new_indexes));
  BuiltGeneration built{
      .generation = base, .added = Summary::For(layout->mapping()), .pin = std::move(created.pin)};
  // An ALTER may have changed which parts a new filter would hold. This one goes on as it began.
  const std::shared_ptr<const ColdPart> cold = tier.cold();
  if (base.filter_set == cold->generation.filter_set && cold->summary->rows > 0) {
    const Summary before = cold->summary->Redefined(definition);
    for (std::size_t index = 0; index < before.indexes.size(); ++index)
      built.added.indexes[index].filter_parts = before.indexes[index].filter_parts;
  }
  built.generation.id = RandomId();
  built.generation.table = created.ref.id;
  const std::vector<format::Column>& columns = definition.indexes.front().schema.columns;
  std::vector<std::uint64_t>& checksums = built.generation.checksums;
  if (base.rows == 0) checksums.assign(columns.size(), 0);
  for (std::size_t column = 0; column < checksums.size(); ++column) {
    if (columns[column].dropped) checksums[column] = 0;
  }
  return std::make_unique<GenerationBuilder>(TableLocation{&tier.database(), created.ref},
                                             std::move(layout), std::move(built),
                                             std::move(progress));
}

GenerationBuilder::GenerationBuilder(const TableLocation& location,
                                     std::shared_ptr<const Layout> layout, BuiltGeneration built,
                                     Progress progress)
    : location_(location),
      layout_(std::move(layout)),
      progress_(std::move(progress)),
      reader_(location, layout_),
      encoder_(layout_->NewEncoder(reader_.handle().host())),
      transaction_(*location.database),
      built_(std::move(built)),
      added_checksums_(RowSchemaOf(*layout_).columns.size()) {
  transaction_.set_commit_to_runs(true);
  transaction_.lock_wait().whole_tables = true;
}

Status GenerationBuilder::Remove(const Byte* record) {
  CB_ASSIGN(const db::IndexEntries row, encoder_->Encode(record, 0));
  CB_TRY(transaction_.Delete(location_.ref, row));
  --built_.generation.rows;
  AddToChecksums(built_.generation.checksums, RowSchemaOf(*layout_), row.front(), -1);
  return progress_(1);
}

Status GenerationBuilder::Add(const Byte* record) {
  const RowMapping& mapping = layout_->mapping();
  CB_ASSIGN(const db::IndexEntries row, encoder_->Encode(record, 0));
  if (!adopts_runs_) CB_TRY(transaction_.Insert(location_.ref, row, 0, /*may_defer=*/true));
  built_.added.AddRow(row);
  for (std::size_t index = 0; index < row.size(); ++index) {
    const std::uint32_t parts = built_.added.indexes[index].filter_parts;
    if (parts == 0) continue;
    const db::IndexDefinition& definition = mapping.definition.indexes[index];
    key_.clear();
    format::AppendKey(key_, definition.schema, row[index], parts);
    keys_.Add(definition.id, key_);
  }
  Generation& generation = built_.generation;
  ++generation.rows;
  AddToChecksums(generation.checksums, RowSchemaOf(*layout_), row.front());
  generation.next_auto_increment =
      std::max(generation.next_auto_increment, NextAutoIncrement(mapping, record));
  AddToChecksums(added_checksums_, RowSchemaOf(*layout_), row.front());
  return progress_(1);
}

Status GenerationBuilder::CheckNewRuns(const db::Table& before, const db::Table& after) const {
  std::vector<format::Value> entry;
  for (std::size_t index = 0; index < after.indexes.size(); ++index) {
    const auto added = std::span(after.indexes[index]).subspan(before.indexes[index].size());
    db::IndexCursor cursor(location_.database->runs().reader(), after.SchemaOf(index), added,
                           db::Tombstones::kSkip, db::Caching::kBypass);
    std::uint64_t entries = 0;
    std::vector<std::uint64_t> checksums(added_checksums_.size());
    CB_TRY(cursor.Seek(""));
    for (; cursor.Valid(); ++entries) {
      CB_TRY(cursor.ReadAll(entry));
      if (index == 0) AddToChecksums(checksums, RowSchemaOf(*layout_), entry);
      CB_TRY(progress_(0));
      CB_TRY(cursor.Next());
    }
    if (entries != built_.added.rows || (index == 0 && checksums != added_checksums_)) {
      return Fail(ErrorCode::kCorrupt,
                  "the store gave back other rows than were written to it, so nothing was changed");
    }
  }
  return {};
}

// The rows that Add was given are what SQL reads in the other table. The runs must give the same
// rows under this layout, and the other table has not kept their keys unique.
Status GenerationBuilder::CheckAdoptedRuns() const {
  const Status same = CheckStoredRows(location_, layout_, built_.generation, progress_);
  if (same.Is(ErrorCode::kCorrupt))
    return WithContext("the adopted table has changed meanwhile, or is damaged", same.error());
  CB_TRY(same);
  CB_ASSIGN(const auto stored, location_.Resolve());
  std::vector<format::Value> entry;
  for (std::size_t index = 1; index < stored->indexes.size(); ++index) {
    const db::IndexDefinition& definition = stored->definition->indexes[index];
    if (definition.unique_parts == 0) continue;
    db::IndexCursor cursor(location_.database->runs().reader(), stored->SchemaOf(index),
                           stored->indexes[index], db::Tombstones::kSkip, db::Caching::kBypass);
    std::string last_key;
    CB_TRY(cursor.Seek(""));
    while (cursor.Valid()) {
      CB_TRY(cursor.ReadAll(entry));
      std::string key;
      if (definition.AppendUniqueKey(key, entry) && key == last_key)
        return Fail(ErrorCode::kDuplicateKey, "duplicate key");
      last_key = std::move(key);
      CB_TRY(progress_(0));
      CB_TRY(cursor.Next());
    }
  }
  return {};
}

Status GenerationBuilder::CommitAndCheck() {
  CB_ASSIGN(const auto before, location_.Resolve());
  CB_TRY(transaction_.CheckDeferred(location_.ref));
  // Nobody can see the generation yet, so it makes no difference whether a failed commit landed.
  if (const Status stored = transaction_.Commit(); !stored)
    return Fail(AsDefiniteFailure(stored.error()));
  CB_ASSIGN(const auto committed, location_.Resolve());
  CB_TRY(CheckNewRuns(*before, *committed));
  const Status compacted = location_.database->compactor().CompactWhileDue(
      location_.ref, [this] { return !progress_(0); });
  return compacted ? Status() : Fail(AsDefiniteFailure(compacted.error()));
}

Result<BuiltGeneration> GenerationBuilder::Finish() {
  reader_.handle().CloseReaders();
  CB_TRY(adopts_runs_ ? CheckAdoptedRuns() : CommitAndCheck());
  CB_ASSIGN(const auto stored, location_.Resolve());
  for (std::uint32_t index = 0; index < built_.added.indexes.size(); ++index) {
    for (const double rows : layout_->EstimateRowsPerKey(*stored, index))
      built_.added.indexes[index].rows_per_key.push_back(std::llround(rows));
  }
  keys_.Seal();
  built_.added_keys = std::make_shared<const FilterBatch>(std::move(keys_));
  CrashPoint("tier-built");
  return std::move(built_);
}

Result<std::uint32_t> GenerationBuilder::ReadDuplicate(Byte* record) {
  CB_TRY(reader_.handle().ReadDuplicate(transaction_, record));
  return reader_.handle().DuplicateKey(transaction_);
}

Status CheckGeneration(Tier& tier, std::shared_ptr<const Layout> layout,
                       const Generation& generation, const Progress& progress) {
  if (generation.rows == 0) return {};
  CB_ASSIGN(const TableLocation location, tier.Locate(generation));
  return CheckStoredRows(location, std::move(layout), generation, progress);
}

}  // namespace coldbase::table

#include "table/tiered/tier_ddl.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "format/record.h"
#include "table/layout/row_encoder.h"
#include "table/open_layout.h"
#include "table/tiered/mover.h"

namespace coldbase::table {
namespace {

// Whether each value of the old column is stored alike in the new one.
bool StoresAlike(Column before, const Column& after) {
  before.name = after.name;
  before.hidden = after.hidden;
  before.nullable |= after.nullable;
  if (before.encoding == Encoding::kCounted && before.length < after.length) {
    before.length = after.length;
    before.record_bytes = after.record_bytes;
  }
  if (std::ranges::mismatch(before.members, after.members).in1 == before.members.end()) {
    // The length of an ENUM or a SET is that of its longest text.
    if (!before.members.empty()) before.length = after.length;
    before.members = after.members;
  }
  return format::EncodeRecord(before) == format::EncodeRecord(after);
}

bool KeepsEveryValue(const TableSpec& before, const AlterRequest& request) {
  for (std::uint32_t field = 0; field < request.old_fields.size(); ++field) {
    const std::uint32_t old = request.old_fields[field];
    if (old != kNoColumn && !StoresAlike(before.column(old), request.altered->column(field)))
      return false;
  }
  return true;
}

bool ForbidsNullsAnew(const TableSpec& before, const AlterRequest& request) {
  for (std::uint32_t field = 0; field < request.old_fields.size(); ++field) {
    const std::uint32_t old = request.old_fields[field];
    if (old != kNoColumn && before.column(old).nullable && !request.altered->column(field).nullable)
      return true;
  }
  return false;
}

// Whether the two indexes have the same unique key, whose values compare in the same way.
bool SameUniqueKey(const RowMapping& before, std::uint32_t old, const RowMapping& after,
                   std::uint32_t index, const AlterRequest& request) {
  const std::uint32_t parts = after.definition.indexes[index].unique_parts;
  if (before.definition.indexes[old].unique_parts != parts) return false;
  for (std::uint32_t i = 0; i < parts; ++i) {
    const IndexPart& old_part = before.indexes[old].parts[i];
    const IndexPart& part = after.indexes[index].parts[i];
    const bool same_order = before.definition.indexes[old].schema.key[i].descending ==
                            after.definition.indexes[index].schema.key[i].descending;
    // A NULL that gets a value may become a duplicate.
    const bool fills_nulls = request.replaces_nulls &&
                             before.spec->column(old_part.field).nullable &&
                             !after.spec->column(part.field).nullable;
    if (old_part.field != request.old_fields[part.field] || !same_order || fills_nulls ||
        old_part.codec.value().fingerprint() != part.codec.value().fingerprint()) {
      return false;
    }
  }
  return true;
}

// InnoDB checks a new unique key among the hot rows only.
bool AddsUniqueKey(const RowMapping& before, const RowMapping& after, const AlterRequest& request) {
  for (std::uint32_t index = 1; index < after.indexes.size(); ++index) {
    bool known = after.definition.indexes[index].unique_parts == 0;
    for (std::uint32_t old = 0; old < before.indexes.size() && !known; ++old)
      known = SameUniqueKey(before, old, after, index, request);
    if (!known) return true;
  }
  return false;
}

Summary SummaryOf(const BuiltGeneration& built) {
  Summary summary;
  summary.Merge(built.added);
  return summary;
}

}  // namespace

Result<std::unique_ptr<TierDdl>> TierDdl::Begin(std::shared_ptr<Tier> tier, Progress progress) {
  CB_TRY(tier->BeginDdl());
  return std::make_unique<TierDdl>(std::move(tier), std::move(progress));
}

TierDdl::TierDdl(std::shared_ptr<Tier> tier, Progress progress)
    : tier_(std::move(tier)), progress_(std::move(progress)), layout_(tier_->layout()) {}

Generation TierDdl::EmptySuccessor() const {
  Generation empty = Generation::Empty();
  empty.next_auto_increment = tier_->auto_increment_floor();
  return empty;
}

Status TierDdl::FoldTombstones() {
  while (true) {
    const Status folded = Fold(*tier_, Tier::Caller::kDdl, [this] { return !progress_(0); });
    if (!folded.Is(ErrorCode::kLockTimeout)) return folded;
  }
}

Result<bool> TierDdl::HasLiveRow(const RowChoice& choice) {
  const Generation generation = tier_->cold()->generation;
  if (generation.rows == 0) return false;
  CB_ASSIGN(const TableLocation location, tier_->Locate(generation));
  CB_ASSIGN(const auto transaction,
            tier_->services().Begin(PrivateTransaction::Isolation::kRepeatableRead));
  SideRows rows(transaction->side(), tier_->id());
  bool found = false;
  const auto look = [&](const Byte* record) -> Status {
    if (!choice.chooses(record)) return progress_(1);
    const std::string key = ComputePrimaryKey(layout_->mapping(), record, 0);
    CB_ASSIGN(const bool hidden, rows.HasTombstone(generation.tombstone_set, key));
    found = !hidden;
    return found ? InterruptedError() : progress_(1);
  };
  const Status looked = GenerationReader(location, layout_).ForEachRow(choice.scan, look);
  if (!found) CB_TRY(looked);
  return found;
}

Result<bool> TierDdl::PrepareInPlace(AlterRequest request, const Convert& convert,
                                     bool may_check_hot_rows) {
  if (!has_cold_rows()) {
    if (tier_->cold()->summary->definition) prepared_ = {.built = {EmptySuccessor()}};
    return true;
  }
  CB_ASSIGN(auto rewritten, NewLayout(request.altered));
  // Tombstones hold the primary key, so that must stay.
  if (!SameUniqueKey(layout_->mapping(), 0, rewritten->mapping(), 0, request)) return false;

  request.may_keep_rows = KeepsEveryValue(layout_->spec(), request);
  CB_ASSIGN(auto planned, layout_->PlanInstantAlter(request));
  const bool adds_unique_key = AddsUniqueKey(layout_->mapping(), rewritten->mapping(), request);
  if (adds_unique_key && !(planned && may_check_hot_rows)) return false;
  // A row that has been deleted must not fail the statement.
  if (adds_unique_key || ForbidsNullsAnew(layout_->spec(), request)) CB_TRY(FoldTombstones());
  if (!planned) {
    CB_TRY(RewriteRows(std::move(rewritten), convert));
  } else if (*planned != layout_->definition()) {
    CB_ASSIGN(auto altered, OpenLayout(request.altered, *planned));
    CB_TRY(ShareRows(std::move(altered), request));
  }
  must_check_hot_rows_ = adds_unique_key;
  return true;
}

Status TierDdl::ShareRows(std::shared_ptr<const Layout> altered, const AlterRequest& request) {
  const std::shared_ptr<const ColdPart> cold = tier_->cold();
  Summary summary = cold->summary->Redefined(altered->definition());
  NewIndexes& added = new_indexes_.emplace(*tier_, altered, request.old_fields, progress_);
  CB_ASSIGN(const db::BuiltIndexes runs, added.Build(cold->generation));
  CB_ASSIGN(const auto builder,
            GenerationBuilder::Start(*tier_, std::move(altered), cold->generation, progress_,
                                     runs.indexes));
  CB_ASSIGN(BuiltGeneration built, builder->Finish());
  CB_TRY(added.Summarize(built, summary));
  built.generation.epoch = RandomId();
  prepared_ = {std::move(built), std::move(summary), /*same_rows=*/true};
  return {};
}

Status TierDdl::CheckHotRows(MoveTransaction& hot) {
  const Prepared& prepared = prepared_.value();
  return new_indexes_.value().CheckHotRows(
      hot, {prepared.built.generation, std::make_shared<const Summary>(prepared.summary),
            tier_->cold()->filter});
}

// Clients go on writing tombstones meanwhile, so the new generation keeps their set, and keeps the
// rows that they hide.
Status TierDdl::RewriteRows(std::shared_ptr<const Layout> altered, const Convert& convert) {
  const Generation current = tier_->cold()->generation;
  Generation base = EmptySuccessor();
  base.tombstone_set = current.tombstone_set;
  CB_ASSIGN(const auto builder, GenerationBuilder::Start(*tier_, altered, base, progress_));
  if (current.rows > 0) {
    CB_ASSIGN(const TableLocation location, tier_->Locate(current));
    const auto add = [&](const Byte* record) -> Status {
      const std::string key = ComputePrimaryKey(layout_->mapping(), record, 0);
      CB_ASSIGN(const Byte* const converted, convert(record));
      if (ComputePrimaryKey(altered->mapping(), converted, 0) != key) {
        return Fail(ErrorCode::kUnsupported,
                    "this would change the primary key of a cold row; add ALGORITHM=COPY");
      }
      return builder->Add(converted);
    };
    CB_TRY(GenerationReader(location, layout_).ForEachRow(nullptr, add));
  }
  CB_ASSIGN(BuiltGeneration built, builder->Finish());
  Summary summary = SummaryOf(built);
  prepared_ = {std::move(built), std::move(summary), /*same_rows=*/true};
  return {};
}

Status TierDdl::BeginCopy(std::shared_ptr<const TableSpec> altered) {
  prepared_.reset();
  new_indexes_.reset();
  CB_ASSIGN(copy_layout_, NewLayout(std::move(altered)));
  return {};
}

Status TierDdl::AddCold(const Byte* record) {
  if (prepared_) return Fail(ErrorCode::kInternal, "a cold row was copied after a hot one");
  if (!copy_builder_) {
    CB_ASSIGN(copy_builder_,
              GenerationBuilder::Start(*tier_, copy_layout_, Generation::Empty(), progress_));
  }
  return copy_builder_->Add(record);
}

Status TierDdl::FinishColdRows() {
  if (prepared_) return {};
  if (!copy_builder_) {
    prepared_ = {.built = {Generation::Empty()}};
    return {};
  }
  CB_ASSIGN(BuiltGeneration built, copy_builder_->Finish());
  CB_ASSIGN(const TableLocation location, tier_->Locate(built.generation));
  copied_rows_.emplace(location, copy_layout_);
  Summary summary = SummaryOf(built);
  prepared_ = {std::move(built), std::move(summary)};
  return {};
}

Status TierDdl::CheckHot(const Byte* record) {
  CB_TRY(FinishColdRows());
  if (!copied_rows_) return {};
  const RowMapping& mapping = copy_layout_->mapping();
  for (std::uint32_t index = 0; index < mapping.indexes.size(); ++index) {
    const std::uint32_t parts = mapping.definition.indexes[index].unique_parts;
    if (parts == 0 || !ComputeKey(key_, mapping, index, parts, record) ||
        !prepared_.value().summary.MayHavePrefix(index, key_)) {
      continue;
    }
    CB_ASSIGN(const bool taken, copied_rows_->Find(index, key_));
    if (!taken) continue;
    hot_duplicate_ = mapping.indexes[index].key_number;
    return Fail(ErrorCode::kDuplicateKey, "duplicate key");
  }
  return {};
}

Status TierDdl::EndCopy() { return FinishColdRows(); }

Result<std::uint32_t> TierDdl::ReadDuplicate(Byte* record) {
  if (new_indexes_) return new_indexes_->ReadDuplicate(record);
  if (!hot_duplicate_ && !copy_builder_)
    return Fail(ErrorCode::kCorrupt, "two cold rows have the same unique key");
  return hot_duplicate_ ? *hot_duplicate_ : copy_builder_->ReadDuplicate(record);
}

Status TierDdl::PrepareToRemove(const RowChoice& choice) {
  const std::shared_ptr<const ColdPart> cold = tier_->cold();
  if (cold->generation.rows == 0) return {};
  CB_ASSIGN(const TableLocation location, tier_->Locate(cold->generation));
  std::unique_ptr<GenerationBuilder> builder;
  const auto remove = [&](const Byte* record) -> Status {
    if (!choice.chooses(record)) return progress_(1);
    if (!builder) {
      CB_ASSIGN(builder, GenerationBuilder::Start(*tier_, layout_, cold->generation, progress_));
    }
    return builder->Remove(record);
  };
  CB_TRY(GenerationReader(location, layout_).ForEachRow(choice.scan, remove));
  if (!builder) return {};
  CB_ASSIGN(BuiltGeneration built, builder->Finish());
  built.generation.epoch = RandomId();
  prepared_ = {std::move(built), *cold->summary, /*same_rows=*/true};
  return {};
}

// The summary keeps the stored definition, since tables that are open go on using their layout.
void TierDdl::PrepareToRemoveAll() {
  prepared_ = {.built = {Generation::Empty()}, .summary = Summary::For(layout_->mapping())};
}

Status TierDdl::Propose() {
  if (!prepared_) return {};
  return tier_->Propose(prepared_->built, prepared_->summary, prepared_->same_rows);
}

Status TierDdl::Truncate(const std::function<Status()>& empty_hot_part) {
  CB_TRY(Propose());
  CB_TRY(empty_hot_part());
  return prepared_ ? tier_->AdoptProposal() : Status();
}

}  // namespace coldbase::table

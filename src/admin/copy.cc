#include "admin/copy.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>
#include <utility>

#include "admin/staging.h"
#include "base/crash_point.h"
#include "base/random.h"
#include "cells/tables.h"
#include "format/record.h"
#include "table/cells/cell_store.h"
#include "table/cells/stored_design.h"

namespace coldbase::admin {
namespace {

constexpr int kMaxTries = 5;
constexpr std::size_t kEntryBytes = 6 << 20;
constexpr std::chrono::seconds kRenewalInterval(30);

// The names of the SQL tables and the tiered tables to copy. A table that is still being created is
// not among them.
Result<std::set<std::string>> Choose(const db::Catalog& catalog,
                                     const std::vector<std::string>& patterns) {
  std::set<std::string> all;
  catalog.sql_tables.ForEach([&](const std::string& name, const auto& table) {
    if (!table->hidden) all.insert(name);
  });
  // In a store of format 1, a table is under a work name for part of an ALTER, and only the DDL
  // lock shows that the table exists.
  catalog.ddl_locks.ForEach([&](const std::string& name, const db::DdlLock& lock) {
    if (lock.blocks_reads) all.insert(name);
  });
  for (const ColdPart& part : ColdPartsIn(catalog)) all.insert(part.name());
  if (patterns.empty()) return all;
  std::set<std::string> chosen;
  for (const std::string& pattern : patterns) {
    const auto matches = [&](const std::string& name) {
      return Shown(name) == pattern || fnmatch(pattern.c_str(), Shown(name).c_str(), 0) == 0;
    };
    if (std::ranges::none_of(all, matches)) {
      return Fail(ErrorCode::kNoSuchTable,
                  fmt::format("the source has no table {}; `coldbase store list` shows its tables",
                              pattern));
    }
    std::ranges::copy_if(all, std::inserter(chosen, chosen.end()), matches);
  }
  return chosen;
}

struct Selection {
  db::Snapshot state;
  std::set<std::string> names;
  std::vector<std::string> left_out;  // As in CopyReport.
  // A name may stand for several cold parts, if a table was dropped, and for a SQL table too.
  std::vector<ColdPart> cold_parts;

  void LeaveOut(const std::string& name, const Error& error) {
    left_out.push_back(fmt::format("{}: {}", Shown(name), error.message));
  }

  // Runs `use` for each name. A table for which that gives an error that `is_bad` is left out.
  template <typename Use, typename IsBad>
  Status KeepGoodTables(Use use, IsBad is_bad) {
    for (const std::string& name : std::set(names)) {
      Status status = use(name);
      if (status) continue;
      if (!is_bad(status)) return status;
      LeaveOut(name, status.error());
      names.erase(name);
    }
    return {};
  }
};

// A state in which no chosen table is halfway between two definitions.
Result<Selection> Select(db::Database& source, const CopyRequest& request) {
  CB_ASSIGN(db::Snapshot state, source.Sync());
  while (true) {
    CB_ASSIGN(std::set<std::string> names, Choose(*state, request.tables));
    const db::Snapshot chosen_in = state;
    for (const std::string& name : names) {
      CB_ASSIGN(state, source.ddl().AwaitAccess(state, name, db::DdlManager::Access::kRead,
                                                {.timeout = request.from.timeout}));
    }
    if (state != chosen_in) continue;
    Selection selection{state, names};
    for (ColdPart& part : ColdPartsIn(*state)) {
      if (!names.contains(part.name())) continue;
      if (state->FindSqlTable(part.name()) == nullptr) selection.names.erase(part.name());
      selection.cold_parts.push_back(std::move(part));
    }
    const auto check_whole = [&](const std::string& name) -> Status {
      CB_TRY(PartsOf(*state, name));
      return {};
    };
    CB_TRY(selection.KeepGoodTables(check_whole, [](const Status& /*status*/) { return true; }));
    return selection;
  }
}

Status CheckFree(const db::Catalog& target, const std::string& name) {
  const bool taken = target.FindSqlTable(name) != nullptr || target.ddl_locks.Find(name) != nullptr;
  if (!taken) return {};
  return Fail(ErrorCode::kAlreadyExists,
              fmt::format("the target already has a table {}; for a backup, name a new file. "
                          "Otherwise drop or rename that table, or choose the others with --table",
                          Shown(name)));
}

// A server finds a generation by its id, so the copy keeps that.
Status CheckFree(const db::Catalog& target, const db::Table& generation) {
  if (target.Find(generation.id) == nullptr) return {};
  return Fail(ErrorCode::kAlreadyExists,
              fmt::format("the target already has cold rows of the tiered table {}; name a new "
                          "target, or choose the other tables with --table",
                          Shown(generation.name)));
}

// The table's definition, with the HBase table that it is to have in the target.
Result<db::TableDefinition> DefinitionInTarget(const db::Table& table, const db::Database& target) {
  db::TableDefinition definition = *table.definition;
  const std::optional<cells::Link> link = table::LinkTo(target.store(), target.settings());
  if (!definition.base || definition.base->external || !link) return definition;
  CB_ASSIGN(cells::Design design, table::DecodeDesign(*definition.base));
  if (!design.named) design.space = link->space;
  const Status free = cells::CheckCreatable(*link, design, definition.indexes.size() > 1);
  if (!free) return WithContext(Shown(table.name), free.error());
  definition.base = table::EncodeDesign(design);
  return definition;
}

std::vector<const db::Run*> RunsIn(const db::Operations& operations) {
  std::vector<const db::Run*> found;
  const auto add = [&](const std::vector<db::Run>& runs) {
    for (const db::Run& run : runs) found.push_back(&run);
  };
  for (const db::Operation& operation : operations) {
    if (const auto* write = std::get_if<db::WriteRows>(&operation)) {
      for (const db::IndexChanges& changes : write->indexes) add(changes.runs);
    }
    if (const auto* create = std::get_if<db::CreateGeneration>(&operation))
      std::ranges::for_each(create->indexes, add);
  }
  return found;
}

class Copier {
 public:
  Copier(Access& source, Access& target, const OnBytes& on_bytes)
      : target_(target),
        staging_(source.database(), target.database().runs(),
                 [this, &on_bytes](std::uint64_t bytes) -> Status {
                   CB_TRY(RenewReservations());
                   return on_bytes(bytes);
                 }) {}

  // Damaged tables and generations are taken out of the selection. Until the last try, something
  // that is missing may only have been dropped since the selection was made, and fails the call.
  Status Stage(Selection& selection, bool last_try) {
    groups_.assign(1, {});
    cell_tables_.clear();
    const auto stage = [&](const std::string& name) -> Status {
      CB_TRY(CheckFree(*target_.database().Current(), name));
      CB_ASSIGN(db::Operations operations, StageTable(*selection.state, name));
      AddToGroup(std::move(operations)).names.push_back(name);
      return {};
    };
    const auto is_damage = [last_try](const Status& status) {
      return status.Is(ErrorCode::kCorrupt) || (last_try && status.Is(ErrorCode::kMissing));
    };
    CB_TRY(selection.KeepGoodTables(stage, is_damage));
    for (ColdPart& part : std::exchange(selection.cold_parts, {})) {
      // Only the server knows which generation is current, so each whole one is worth having.
      ColdPart whole;
      std::uint64_t created_ms = 0;
      for (const db::Table* generation : part.generations) {
        // The times keep the generations in their order, even if the source's clock has gone back.
        created_ms = std::max(created_ms + 1, generation->created_ms);
        Status staged = StageGeneration(
            *generation, created_ms, whole.generations.empty() ? 0 : whole.generations.back()->id);
        if (staged) {
          whole.generations.push_back(generation);
          continue;
        }
        if (!is_damage(staged)) return staged;
        selection.left_out.push_back(fmt::format("generation {:016x} of {}: {}", generation->id,
                                                 Shown(part.name()), staged.error().message));
      }
      if (!whole.generations.empty()) selection.cold_parts.push_back(std::move(whole));
    }
    return {};
  }

  Status Publish(const db::Catalog& source) {
    CrashPoint("copy-staged");
    for (const Group& group : groups_) {
      const auto publish = [&](const db::Catalog& catalog) -> Result<db::Operations> {
        for (const std::string& name : group.names) CB_TRY(CheckFree(catalog, name));
        db::Operations operations = group.operations;
        CB_TRY(CheckAllReserved(catalog, operations));
        operations.emplace_back(db::ReserveRowIds{source.next_row_id, true});
        return operations;
      };
      CB_TRY(target_.database().journal().Submit({publish},
                                                 target_.database().settings().NewDeadline()));
      for (const db::Run* run : RunsIn(group.operations)) published_runs_.insert(run->id);
    }
    return {};
  }

  // Fills the HBase tables of the copied CELLS tables. Their rows are in the journal by now, so
  // after a failure a server does the same work later.
  void BuildBaseTable(std::vector<std::string>& notes) {
    for (const db::TableId id : cell_tables_) {
      const Status built = target_.database().applier().Drain(id, nullptr);
      if (!built)
        notes.push_back("a server will fill a CELLS table's HBase table later: " +
                        built.error().message);
    }
  }

 private:
  // What one journal entry publishes.
  struct Group {
    std::vector<std::string> names;
    db::Operations operations;
    std::size_t bytes = 0;
  };

  Group& AddToGroup(db::Operations operations) {
    format::RecordWriter stored;
    stored.Put(operations);
    if (groups_.back().bytes > 0 && groups_.back().bytes + stored.bytes().size() > kEntryBytes)
      groups_.emplace_back();
    Group& group = groups_.back();
    group.bytes += stored.bytes().size();
    std::ranges::move(operations, std::back_inserter(group.operations));
    return group;
  }

  Status StageGeneration(const db::Table& generation, std::uint64_t created_ms,
                         db::TableId previous) {
    CB_TRY(CheckFree(*target_.database().Current(), generation));
    CB_ASSIGN(db::WriteRows write, staging_.Stage(generation));
    db::CreateGeneration create{generation.id,          generation.tier, generation.name,
                                *generation.definition, generation.rows, {},
                                /*copied=*/true,        created_ms,      previous};
    for (db::IndexChanges& changes : write.indexes)
      create.indexes.push_back(std::move(changes.runs));
    AddToGroup({std::move(create)});
    return {};
  }

  // Generations share runs, so an earlier entry may have published some.
  Status CheckAllReserved(const db::Catalog& catalog, const db::Operations& operations) const {
    for (const db::Run* run : RunsIn(operations)) {
      if (!published_runs_.contains(run->id)) CB_TRY(db::CheckReserved(catalog, *run));
    }
    return {};
  }

  Result<db::Operations> StageTable(const db::Catalog& source, const std::string& name) {
    CB_ASSIGN(const auto parts, PartsOf(source, name));
    db::Operations operations;
    db::SqlTable copy{.id = RandomId(), .name = name, .definition = source.FindDefinition(name)};
    for (const db::Table* part : parts) {
      CB_ASSIGN(db::TableDefinition definition, DefinitionInTarget(*part, target_.database()));
      CB_ASSIGN(db::WriteRows write, staging_.Stage(*part));
      write.table = RandomId();
      copy.partitions.push_back({part->partition, write.table});
      if (definition.base && target_.database().base_tables().available())
        cell_tables_.push_back(write.table);
      operations.emplace_back(
          db::CreateTable{write.table, part->name, std::move(definition), part->auto_increment});
      operations.emplace_back(std::move(write));
    }
    operations.emplace_back(db::ReplaceSqlTables{.added = {std::move(copy)}});
    return operations;
  }

  Status RenewReservations() {
    if (!next_renewal_.Expired()) return {};
    next_renewal_ = Deadline::After(kRenewalInterval);
    return target_.database().garbage_collector().Reclaim();
  }

  Access& target_;
  Staging staging_;
  std::vector<Group> groups_;
  std::set<db::RunId> published_runs_;
  std::vector<db::TableId> cell_tables_;
  Deadline next_renewal_ = Deadline::After(kRenewalInterval);
};

Result<CopyReport> Report(const Selection& selection) {
  CopyReport report{.left_out = selection.left_out};
  for (const std::string& name : selection.names) {
    CB_ASSIGN(report.tables.emplace_back(), Summarize(*selection.state, name));
    if (report.tables.back().kind == "EXTERNAL")
      report.notes.push_back(Shown(name) + " is EXTERNAL, so its HBase table is not copied");
  }
  for (const ColdPart& part : selection.cold_parts) report.tables.push_back(Summarize(part));
  if (const std::size_t prepared = selection.state->prepared.size(); prepared > 0) {
    report.notes.push_back(fmt::format(
        "transactions that were prepared and not yet committed are left out: {}", prepared));
  }
  return report;
}

Status CheckTarget(const Address& to, const Selection& selection) {
  const auto target = Access::Open(to, Use::kRead);
  if (target.Is(ErrorCode::kMissing)) return {};
  if (!target) return Fail(target.error());
  for (const std::string& name : selection.names) {
    CB_TRY(CheckFree(*(*target)->database().Current(), name));
  }
  for (const ColdPart& part : selection.cold_parts) {
    for (const db::Table* generation : part.generations)
      CB_TRY(CheckFree(*(*target)->database().Current(), *generation));
  }
  return {};
}

Result<CopyReport> Execute(Access& source, Access& target, const CopyRequest& request,
                           const OnBytes& on_bytes) {
  Copier copier(source, target, on_bytes);
  for (int tries = 1;; ++tries) {
    CB_ASSIGN(Selection selection, Select(source.database(), request));
    const Status staged = copier.Stage(selection, tries == kMaxTries);
    // A CELLS table that is dropped meanwhile is missing.
    if (tries < kMaxTries &&
        (staged.Is(ErrorCode::kSnapshotTooOld) || staged.Is(ErrorCode::kMissing)))
      continue;
    if (!staged) return Fail(staged.error());
    CB_ASSIGN(CopyReport report, Report(selection));
    CB_TRY(copier.Publish(*selection.state));
    copier.BuildBaseTable(report.notes);
    return report;
  }
}

}  // namespace

Result<CopyReport> Copy(const CopyRequest& request, bool execute, const OnBytes& on_bytes) {
  CB_ASSIGN(const auto source, Access::Open(request.from, Use::kRead));
  CB_ASSIGN(const Selection selection, Select(source->database(), request));
  CB_TRY(CheckTarget(request.to, selection));
  Result<CopyReport> plan = Report(selection);
  if (!execute || !plan) return plan;
  CB_ASSIGN(const auto target, Access::Open(request.to, Use::kWrite));
  Result<CopyReport> report = Execute(*source, *target, request, on_bytes);
  // Delete the runs that were staged and not published. If this fails, a server deletes them later.
  if (!report.Is(ErrorCode::kUnreachable))
    static_cast<void>(target->database().garbage_collector().Reclaim());
  return report;
}

}  // namespace coldbase::admin

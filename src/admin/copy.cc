#include "admin/copy.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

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

// The names of the SQL tables to copy. A table that is still being created is not among them.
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

  // Runs `use` for each name. A table for which that gives an error that `is_bad` is left out.
  template <typename Use, typename IsBad>
  Status KeepGoodTables(Use use, IsBad is_bad) {
    for (const std::string& name : std::set(names)) {
      Status status = use(name);
      if (status) continue;
      if (!is_bad(status)) return status;
      left_out.push_back(fmt::format("{}: {}", Shown(name), status.error().message));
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
    Selection selection{state, std::move(names)};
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

class Copier {
 public:
  Copier(Access& source, Access& target, const OnBytes& on_bytes)
      : target_(target),
        staging_(source.database(), target.database().runs(),
                 [this, &on_bytes](std::uint64_t bytes) -> Status {
                   CB_TRY(RenewReservations());
                   return on_bytes(bytes);
                 }) {}

  // Damaged tables are taken out of the selection. Until the last try, something that is missing
  // may only have been dropped since the selection was made, and fails the call.
  Status Stage(Selection& selection, bool last_try) {
    groups_.assign(1, {});
    cell_tables_.clear();
    const auto stage = [&](const std::string& name) -> Status {
      CB_TRY(CheckFree(*target_.database().Current(), name));
      CB_ASSIGN(db::Operations operations, StageTable(*selection.state, name));
      format::RecordWriter stored;
      stored.Put(operations);
      if (groups_.back().bytes > 0 && groups_.back().bytes + stored.bytes().size() > kEntryBytes)
        groups_.emplace_back();
      Group& group = groups_.back();
      group.bytes += stored.bytes().size();
      group.names.push_back(name);
      std::ranges::move(operations, std::back_inserter(group.operations));
      return {};
    };
    return selection.KeepGoodTables(stage, [last_try](const Status& status) {
      return status.Is(ErrorCode::kCorrupt) || (last_try && status.Is(ErrorCode::kMissing));
    });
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

  static Status CheckAllReserved(const db::Catalog& catalog, const db::Operations& operations) {
    for (const db::Operation& operation : operations) {
      const auto* write = std::get_if<db::WriteRows>(&operation);
      if (write == nullptr) continue;
      for (const db::IndexChanges& changes : write->indexes) {
        for (const db::Run& run : changes.runs) CB_TRY(db::CheckReserved(catalog, run));
      }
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

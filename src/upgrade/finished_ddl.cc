#include "upgrade/finished_ddl.h"

#include <fmt/core.h>

#include <array>

#include "base/bytes.h"
#include "base/random.h"
#include "format/record.h"

namespace coldbase::upgrade {
namespace {

// These two records are stored: see docs/format.md.
struct FinishedStatement {
  std::string name;
  std::uint64_t locked_at = 0;
  std::optional<format1::Description> description;  // Empty if no HBASE table has the name now.

  static auto Fields(auto& self) { return std::tie(self.name, self.locked_at, self.description); }
};

struct Report {
  std::vector<FinishedStatement> statements;

  static auto Fields(auto& self) { return std::tie(self.statements); }
};

std::string SlotOf(db::ServerId server) { return fmt::format("ddl{:016x}", server); }

// The reverse of ConvertDescription in convert.cc.
format1::Description ToDescription(const db::DictionaryEntry& entry) {
  ByteReader files(entry.definition->bytes);
  format1::Description description{.version = entry.version,
                                   .frm = std::string(files.Sized()),
                                   .par = std::string(files.Sized()),
                                   .link = entry.definition->link};
  for (const std::string& partition : entry.partitions)
    description.parts.push_back(partition.empty() ? "" : "#P#" + partition);
  return description;
}

Result<Report> ReadReport(store::Store& store, db::ServerId server, Deadline deadline) {
  CB_ASSIGN(const auto slots, store.ReadSlots(std::array{SlotOf(server)}, deadline));
  const std::optional<store::Slot>& slot = slots.front();
  if (!slot) return Report();
  // A damaged report leaves the DDL locks in place, and its server writes it again at its next
  // start.
  return format::UnsealRecord<Report>(format::Kind::kLocalFile, slot->tag, slot->body)
      .value_or(Report());
}

}  // namespace

Status ReportFinishedDdl(store::Store& store, const format1::Journal& journal, db::ServerId server,
                         const db::Dictionary& dictionary, Deadline deadline) {
  Report report;
  for (const auto& [name, lock] : journal.state.ddl_locks) {
    if (lock.server != server) continue;
    CB_ASSIGN(const auto entry, dictionary(name));
    report.statements.push_back({name, lock.taken_at});
    if (!entry || !entry->definition) continue;
    if (entry->partitions.empty()) {
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("the .par file of {} is missing or damaged; restore it", name));
    }
    report.statements.back().description = ToDescription(*entry);
  }
  if (report.statements.empty()) return {};

  const std::string name = SlotOf(server);
  store::Slot slot{db::SlotTag{journal.root.store_id, RandomId()}.Encode(name)};
  slot.body = format::SealRecord(format::Kind::kLocalFile, slot.tag, report);
  while (true) {
    CB_ASSIGN(const auto tags, store.ReadTags(std::array{name}, deadline));
    const Result<bool> swapped = store.SwapSlot(name, tags.front(), slot, deadline);
    if (!swapped) return Fail(AsDefiniteFailure(swapped.error()));
    if (*swapped) return {};
  }
}

Status ApplyFinishedDdl(store::Store& store, format1::Journal& journal, Deadline deadline) {
  format1::State& state = journal.state;
  for (const db::ServerId server : format1::ListLockHolders(state)) {
    CB_ASSIGN(const Report report, ReadReport(store, server, deadline));
    for (const FinishedStatement& statement : report.statements) {
      const auto lock = state.ddl_locks.find(statement.name);
      if (lock == state.ddl_locks.end() || lock->second.taken_at != statement.locked_at) continue;
      CB_TRY(format1::EndStatement(statement.name, statement.description, state));
    }
  }
  return {};
}

}  // namespace coldbase::upgrade

#include "db/journal/logical_schemas.h"

namespace coldbase::db {
namespace {

// Bounds the journal entry when thousands of partitions are opened at once.
constexpr std::size_t kSchemaBytesPerEntry = std::size_t{1} << 20;

}  // namespace

Status LogicalSchemas::Store(const Table& table, std::string logical_schema, Deadline deadline) {
  return Append(
      {{table.id, {table.defined_at, table.definition->logical_schema, std::move(logical_schema)}}},
      deadline);
}

void LogicalSchemas::Queue(const Table& table, std::string logical_schema) {
  const std::scoped_lock lock(mutex_);
  queued_[table.id] = {table.defined_at, table.definition->logical_schema,
                       std::move(logical_schema)};
}

Status LogicalSchemas::StoreQueued(Deadline deadline) {
  while (true) {
    Changes changes;
    {
      const std::scoped_lock lock(mutex_);
      std::size_t bytes = 0;
      for (auto next = queued_.begin(); next != queued_.end() && bytes < kSchemaBytesPerEntry;
           ++next) {
        bytes += changes.insert(*next).first->second.after.size();
      }
    }
    if (changes.empty()) return {};
    CB_TRY(Append(changes, deadline));
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, change] : changes) {
      if (queued_[id] == change) queued_.erase(id);
    }
  }
}

Status LogicalSchemas::Append(const Changes& changes, Deadline deadline) {
  const auto set = [&](const Catalog& catalog) -> Result<Operations> {
    Operations operations;
    for (const auto& [id, change] : changes) {
      const Table* table = catalog.Find(id);
      if (table != nullptr && table->defined_at == change.defined_at &&
          table->definition->logical_schema == change.before) {
        operations.emplace_back(SetLogicalSchema{id, change.after});
      }
    }
    return operations;
  };
  CB_TRY(journal_.SubmitHarmless({set}, deadline));
  return {};
}

}  // namespace coldbase::db

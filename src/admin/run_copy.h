// Copies runs from one store to another. Each run that these functions return is reserved in the
// target's journal, and has been read back from the target and checked.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "db/journal/run_store.h"

namespace coldbase::admin {

// Is called with the number of bytes copied since the last call. An error stops the copy.
using OnBytes = std::function<Status(std::uint64_t)>;

// Copies the blocks without decoding their rows. kSnapshotTooOld if the source has deleted the run.
Result<db::Run> CopyRun(db::RunStore& source, const db::Run& run, db::RunStore& target,
                        const OnBytes& on_bytes);

// Writes the cursor's entries as a new run, with the column `cleared` left empty. Returns nullopt
// if the cursor has no entries.
Result<std::optional<db::Run>> WriteRun(db::IndexCursor& cursor, const format::Schema& schema,
                                        std::optional<std::uint32_t> cleared, db::RunStore& target,
                                        const OnBytes& on_bytes);

}  // namespace coldbase::admin

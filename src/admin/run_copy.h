// Runs on their way from one store to another. What these return is reserved in the target, and has
// been read back from it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "db/journal/run_store.h"

namespace coldbase::admin {

// Told of the bytes as they are done. An error stops the copy.
using OnBytes = std::function<Status(std::uint64_t)>;

// Block by block, without decoding rows. kSnapshotTooOld if the source has reclaimed the run.
Result<db::Run> CopyRun(db::RunStore& source, const db::Run& run, db::RunStore& target,
                        const OnBytes& on_bytes);

// What the cursor shows, as a new run; nullopt if that is nothing. The column `cleared` is emptied.
Result<std::optional<db::Run>> WriteRun(db::IndexCursor& cursor, const format::Schema& schema,
                                        std::optional<std::uint32_t> cleared, db::RunStore& target,
                                        const OnBytes& on_bytes);

}  // namespace coldbase::admin

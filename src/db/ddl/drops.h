// Restoring dropped tables.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "db/journal/journal.h"

namespace coldbase::db {

// The drop of that name and id, or its last one if `id` is zero.
Result<std::shared_ptr<const Drop>> FindDrop(const Catalog& catalog, const std::string& name,
                                             std::uint64_t id);

// Restores the drop as a new SQL table. The partitions that the drop does not have are made empty.
Status RestoreDrop(Journal& journal, const Drop& drop, const std::string& name, Deadline deadline);

}  // namespace coldbase::db

// MariaDB records a DDL statement's GTID only after the statement, so a crash between the two has
// it run again. A second RENAME could swap two tables back. So the replica notes in a file what the
// tables were before each such statement.
#pragma once

#include <span>

#include "mariadb/history_replica/local_tables.h"

namespace coldbase::mariadb {

// Whether the thread's statement has run before, and changed one of these tables.
Result<bool> WasApplied(THD* thd, std::span<const LocalName> tables);
// Call just before it runs.
Status NoteAttempt(THD* thd, std::span<const LocalName> tables);

}  // namespace coldbase::mariadb

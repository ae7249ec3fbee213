// A history replica stops at an event that could lose kept values. The operator lets it go on by
// setting hbase_history_accept to the event's GTID.
#pragma once

#include <string_view>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Whether hbase_history_accept names the event that this replication thread is at.
bool IsAccepted(const THD* thd);

// Returns the error that stops replication. Its message says how to accept the event.
Failure StopForOperator(const THD* thd, std::string_view reason);

}  // namespace coldbase::mariadb

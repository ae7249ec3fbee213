// How an operator lets a history replica go on at an event that could lose kept values.
#pragma once

#include <string_view>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Whether hbase_history_accept names the event that this replication thread is at.
bool IsAccepted(const THD* thd);

// Stops replication, and says how to accept the event.
Failure AskOperator(const THD* thd, std::string_view reason);

}  // namespace coldbase::mariadb

#include "mariadb/history_replica/acceptance.h"

#include <fmt/core.h>

#include "mariadb/variables.h"

namespace coldbase::mariadb {
namespace {

std::string GtidOf(const THD* thd) {
  const rpl_gtid& gtid = thd->rgi_slave->current_gtid;
  return fmt::format("{}-{}-{}", gtid.domain_id, gtid.server_id, gtid.seq_no);
}

}  // namespace

bool IsAccepted(const THD* thd) { return AcceptedGtid() == GtidOf(thd); }

Failure StopForOperator(const THD* thd, std::string_view reason) {
  return Fail(ErrorCode::kRefused,
              fmt::format("the history replica stops, because {}. Copy what you want to keep, and "
                          "then run: SET GLOBAL hbase_history_accept = '{}'; START SLAVE",
                          reason, GtidOf(thd)));
}

}  // namespace coldbase::mariadb

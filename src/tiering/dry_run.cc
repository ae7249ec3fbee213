#include "tiering/dry_run.h"

#include "tiering/rotate.h"

namespace coldbase::tiering {

Result<int> DryRun::Plan(Servers& servers, const TablePolicy& policy) {
  steps_ = 0;
  status_ = {};
  CB_TRY(Rotate(servers, policy));
  CB_TRY(Status(status_));
  return steps_;
}

}  // namespace coldbase::tiering

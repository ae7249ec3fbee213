#include "tiering/rehearsal.h"

#include "tiering/rotate.h"

namespace coldbase::tiering {

Result<int> Rehearsal::Plan(Site& site, const TablePolicy& policy) {
  steps_ = 0;
  status_ = {};
  CB_TRY(Rotate(site, policy));
  CB_TRY(Status(status_));
  return steps_;
}

}  // namespace coldbase::tiering

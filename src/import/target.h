// The HBase table that a job writes.
#pragma once

#include <span>

#include "cells/design.h"
#include "import/row_maker.h"

namespace coldbase::imports {

// Checks the table and the family, and makes what is missing if the job says so.
Status PrepareTarget(const cells::Link& link, const Job& job, const Listener& listener);

// Reads the rows back. An error names the first cell that is not as the source has it.
Status Validate(const cells::Link& link, const Job& job, const Source& source, const RowPlan& plan,
                std::span<const hbase::Mutation> puts);

}  // namespace coldbase::imports

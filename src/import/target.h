// The HBase table that a job writes.
#pragma once

#include <span>

#include "cells/design.h"
#include "import/row_maker.h"

namespace coldbase::imports {

// Checks the table and the column family, and creates what is missing if the job allows that.
Status PrepareTarget(const cells::Link& link, const Job& job, const Listener& listener);

// Reads the rows back from HBase. An error names the first cell that differs from the source.
Status Validate(const cells::Link& link, const Job& job, const Source& source, const RowPlan& plan,
                std::span<const hbase::Mutation> puts);

}  // namespace coldbase::imports

#pragma once

#include <string>

#include "import/row_maker.h"

namespace coldbase::imports {

// The CREATE TABLE that reads what the job writes.
std::string MappingStatement(const Job& job, const Source& source, const RowPlan& plan);

}  // namespace coldbase::imports

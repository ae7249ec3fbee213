#pragma once

#include "base/result.h"
#include "mariadb/server.h"
#include "table/layout/alter_request.h"

namespace coldbase::mariadb {

// The server's description of an ALTER TABLE, in the table layer's terms. The result borrows
// `altered`. Fails if the altered table asks for something that the engine does not support.
Result<table::AlterRequest> DescribeAlter(TABLE& altered, const Alter_inplace_info& alter);
// The same for the cold part of a tiered table, whose options are InnoDB's.
Result<table::AlterRequest> DescribeColdAlter(TABLE& altered, const Alter_inplace_info& alter);

}  // namespace coldbase::mariadb

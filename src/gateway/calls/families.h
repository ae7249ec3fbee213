// Converts between Thrift's description of a column family and HBase's.
#pragma once

#include <string>

#include "base/result.h"
#include "gateway/thrift/gateway_types.h"
#include "hbase/admin.h"

namespace coldbase::gateway {

thrift::ColumnDescriptor ToDescriptor(const std::string& family,
                                      const hbase::Attributes& attributes);

// Adds the family to `schema`. HBase's master relies on its Java client to validate a family, so
// this function makes the same checks.
Status AddFamily(hbase::TableSchema& schema, const thrift::ColumnDescriptor& descriptor);

}  // namespace coldbase::gateway

// Between Thrift's description of a column family and HBase's.
#pragma once

#include <string>

#include "base/result.h"
#include "gateway/thrift/gateway_types.h"
#include "hbase/admin.h"

namespace coldbase::gateway {

thrift::ColumnDescriptor ToDescriptor(const std::string& family,
                                      const hbase::Attributes& attributes);

// Refuses what HBase's own client would, since its master counts on that.
Status AddFamily(hbase::TableSchema& schema, const thrift::ColumnDescriptor& descriptor);

}  // namespace coldbase::gateway

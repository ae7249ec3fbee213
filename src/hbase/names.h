// Names and bytes as people write them for HBase.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "hbase/data.h"

namespace coldbase::hbase {

// Reads `name` or `namespace:name`. What HBase would refuse is kInvalidArgument, except that HBase
// is left to judge which characters outside ASCII are letters.
Result<TableName> ParseTableName(std::string_view text);
Status CheckNamespaceName(std::string_view name);

// As the shell shows bytes: `\xNN` for a backslash and for whatever is not printable ASCII.
std::string ShowBytes(std::string_view bytes);

// Returns `bytes` unchanged if it is plain text (see IsPlainText), and otherwise ShowBytes(bytes).
std::string ShowText(std::string_view bytes);
// The inverse. Hexadecimal may be in either case, and a backslash that starts no escape stays.
std::string ReadShownBytes(std::string_view text);

}  // namespace coldbase::hbase

// Names and bytes as people write them for HBase.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "hbase/data.h"

namespace coldbase::hbase {

// Parses `name` or `namespace:name`. A name that HBase would refuse is kInvalidArgument. Characters
// outside ASCII are accepted here, and HBase decides whether they are letters.
Result<TableName> ParseTableName(std::string_view text);
Status CheckNamespaceName(std::string_view name);

// Escapes bytes as HBase's shell does: `\xNN` for a backslash and for anything but printable ASCII.
std::string EscapeBytes(std::string_view bytes);

// Returns `bytes` unchanged if it is plain text (see IsPlainText), and otherwise
// EscapeBytes(bytes).
std::string ShowText(std::string_view bytes);
// The inverse of EscapeBytes. Hexadecimal digits may be in either case, and a backslash that starts
// no escape is kept.
std::string UnescapeBytes(std::string_view text);

}  // namespace coldbase::hbase

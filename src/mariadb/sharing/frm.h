// The little that the engine does with the server's definition files. They may come from the store,
// so nothing in them is trusted.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "db/catalog/description.h"

namespace coldbase::mariadb {

// From the files of a name such as "shop/orders". Nullopt if they are absent or another engine's.
Result<std::optional<db::Description>> DescribeFromFiles(const std::string& name);

// `path` has no extension.
Status WriteDefinitionFiles(const std::string& path, const db::Description& description);
void RemoveDefinitionFiles(const std::string& path);
// Removes what a crash in those two left in a database's folder. It would make DROP DATABASE fail.
void RemoveStrayDefinitionFiles(const std::string& database);

// The .frm file of an unpartitioned table, with this as its CONNECTION.
Result<std::string> WithConnection(std::string_view frm, std::string_view connection);

}  // namespace coldbase::mariadb

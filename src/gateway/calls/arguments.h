// Converts a call's arguments to the HBase client's types, its results to Thrift's types, and its
// errors to the exceptions that HBase's own Thrift server throws.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/result.h"
#include "gateway/thrift/gateway_types.h"
#include "hbase/data.h"

namespace coldbase::gateway {

enum class Raise : std::uint8_t { kIoError, kIllegalArgument, kUndeclared };

[[noreturn]] void Throw(Raise kind, const Error& error);
[[noreturn]] void Throw(Raise kind, std::string message);

template <typename T>
T OrRaise(Result<T> result, Raise kind = Raise::kIoError) {
  if (!result) Throw(kind, result.error());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// A parsed `family:qualifier`, whose members point into the text.
struct ColumnName {
  std::string_view family;
  std::optional<std::string_view> qualifier;  // Unset if the text has no colon.

  explicit ColumnName(std::string_view text);
};

// These validate an argument, and throw a Thrift exception if it is invalid.
hbase::TableName CheckedTableName(std::string_view name);
std::string_view CheckedRowKey(std::string_view row, Raise kind = Raise::kUndeclared);
std::int64_t CheckedTime(std::int64_t timestamp, Raise kind = Raise::kUndeclared);
void RefuseAttributes(const thrift::Attributes& attributes);

hbase::Selection SelectionOf(std::span<const std::string> columns);

// With `sorted`, the result holds the cells in a list, and otherwise in a map.
thrift::TRowResult ToRowResult(std::string_view key, std::span<const hbase::Cell> cells,
                               bool sorted = false);
std::vector<thrift::TCell> ToCells(const hbase::Row& row);

}  // namespace coldbase::gateway

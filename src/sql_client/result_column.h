#pragma once

#include <cstdint>
#include <string>

#include "sql_client/quote.h"

struct st_mysql_field;  // NOLINT(readability-identifier-naming): the connector's name.

namespace coldbase::sql {

// The metadata of one column of a result.
struct ResultColumn {
  enum class Type : std::uint8_t {
    kTiny,
    kInteger,
    kDecimal,
    kFloat,
    kDouble,
    kBit,
    kDate,
    kDateTime,
    kTime,
    kChoice,
    kText,
    kBytes
  };

  static ResultColumn From(const st_mysql_field& field);

  std::string label;
  Type type = Type::kText;
  std::uint64_t length = 0;  // The maximum length in bytes as sent, or in bits for a BIT.
  unsigned decimals = 0;
  bool is_unsigned = false;
  std::string character_set;  // Empty if the connector does not know it.
  // Both are empty for an expression.
  TableName table;
  std::string column;
};

}  // namespace coldbase::sql

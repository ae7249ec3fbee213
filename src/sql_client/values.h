// Values as text that loses nothing, and back as literals. A server's usual text rounds FLOATs,
// gives two instants one local time, and shows an invalid ENUM as an empty one.
#pragma once

#include <string>
#include <string_view>

#include "sql_client/schema.h"

namespace coldbase::sql {

// SQL that gives `operand`, which has the column's type, as exact text:
//   FLOAT, DOUBLE  the shortest digits that are that DOUBLE
//   TIMESTAMP      seconds since 1970, or 0 for the zero date
//   BIT            a number
//   ENUM, SET      the number, a colon, and the label's bytes in hexadecimal
// and anything else as the server sends it.
std::string ExactText(const Column& column, const std::string& operand);
// That for each column, separated by commas.
std::string SelectList(const Columns& columns);
// As SplitNames reads it.
std::string NameList(const Columns& columns);

// The column, for comparing with a Literal.
std::string Operand(const Column& column);

// From exact text. Whatever `value` holds, the result is one literal. A TIMESTAMP's is exact only
// in a time zone without clock changes.
void AppendLiteral(std::string& out, const Column& column, Value value);
std::string Literal(const Column& column, Value value);

bool IsNumber(std::string_view text);

}  // namespace coldbase::sql

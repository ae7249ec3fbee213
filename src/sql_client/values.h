// "Exact text" is a lossless text form of values. This file selects it, and turns it back into
// literals. A server's usual text is lossy: it rounds FLOATs, shows two instants as the same local
// time, and shows an invalid ENUM as an empty one.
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
// Returns ExactText for each column, separated by commas.
std::string SelectList(const Columns& columns);
// Returns the columns' names, in the form that SplitNames reads.
std::string NameList(const Columns& columns);

// Returns the SQL for comparing the column with a Literal.
std::string Operand(const Column& column);

// These turn exact text into a literal. Whatever `value` holds, the result is a single literal. A
// TIMESTAMP's literal is exact only in a time zone without clock changes.
void AppendLiteral(std::string& out, const Column& column, Value value);
std::string Literal(const Column& column, Value value);

bool IsNumber(std::string_view text);

}  // namespace coldbase::sql

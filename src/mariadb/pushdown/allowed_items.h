// The expressions that pushdown understands. A subclass of Item may behave quite unlike its base:
// DEFAULT(column) is an Item_field that reads no row. So classes are listed exactly, and the server
// evaluates anything else on every row, as it does for InnoDB.
#pragma once

#include <typeinfo>
#include <vector>

#include "mariadb/server.h"

namespace coldbase::mariadb {

template <typename... Classes>
bool IsExactly(const Item& item) {
  return ((typeid(item) == typeid(Classes)) || ...);
}

// The relational operators, BETWEEN, IN, IS NULL and LIKE.
bool IsComparison(const Item& item);

// The column that the expression is, directly or by way of an alias or a view. Otherwise null.
Item_field* AsColumn(Item& item);

// Whether every node of the expression is on the allow list. Its value then depends only on
// constants and on the columns that this appends, and evaluating it changes nothing.
bool IsAllowed(Item& item, std::vector<Item_field*>& columns);
bool IsAllowedConstant(Item& item);

}  // namespace coldbase::mariadb

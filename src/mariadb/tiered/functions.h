// The SQL functions through which `coldbase` moves the rows of tiered tables. docs/reference.md
// describes them. Each of these raises an error and returns null if the arguments are wrong.
#pragma once

#include "mariadb/engine.h"

namespace coldbase::mariadb {

Item* NewPickFunction(Engine& engine, THD* thd, List<Item>* arguments);
Item* NewMoveFunction(Engine& engine, THD* thd, List<Item>* arguments);
Item* NewAdoptFunction(Engine& engine, THD* thd, List<Item>* arguments);
Item* NewTierStatusFunction(Engine& engine, THD* thd, List<Item>* arguments);

}  // namespace coldbase::mariadb

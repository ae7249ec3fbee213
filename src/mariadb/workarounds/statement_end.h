// Unsupported interface: a callback at the end of a statement.
//
// Server:    No hook of an engine runs after the last step of DDL. But the server then cleans up
//            the statement's Items, before it answers the client.
// Versions:  10.11 and 11.8.
// Source:    Query_arena::free_items in sql/sql_class.cc, and Item::delete_self in sql/item.h.
// Remedy:    Add an Item to the statement whose cleanup() is the callback.
// Tested by: tests/sql/sharing/test_writers.py
#pragma once

#include <utility>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Makes `action` run when the thread's current statement ends. The action may run more than once,
// and must not throw. Returns false if there is no memory for the Item.
template <typename Action>
[[nodiscard]] bool AtStatementEnd(THD* thd, Action action) {
  class Hook final : public Item_null {
   public:
    Hook(THD* owner, Action at_end) : Item_null(owner), action_(std::move(at_end)) {}

    void cleanup() override {
      action_();
      Item_null::cleanup();
    }

   private:
    Action action_;
  };
  return new (thd->mem_root) Hook(thd, std::move(action)) != nullptr;
}

}  // namespace coldbase::mariadb

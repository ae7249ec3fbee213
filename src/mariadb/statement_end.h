// No hook of an engine runs after the last step of DDL. But the server then cleans up the
// statement's items, before it answers the client.
#pragma once

#include <utility>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Has `action` run as the thread's statement ends, perhaps more than once. It must not throw. False
// if there is no memory for that.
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

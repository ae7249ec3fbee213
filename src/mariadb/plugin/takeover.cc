#include "mariadb/plugin/takeover.h"

#include <array>

#include "base/guard.h"
#include "base/text.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"

namespace coldbase::mariadb {
namespace {

ulong takeover = 0;
std::array<const char*, 4> takeover_names{"NONE", "MOVE", "COPY", nullptr};
TYPELIB takeovers{takeover_names.size() - 1, "", takeover_names.data(), nullptr};

// This is the variable's check function. The work is done here and not in an update function, which
// cannot report an error, and runs under the lock on all global variables.
int TakeOver(THD* /*thd*/, st_mysql_sys_var* /*variable*/, void* saved, st_mysql_value* value) {
  std::array<char, 16> buffer{};
  int length = buffer.size();
  const char* text = value->val_str(value, buffer.data(), &length);
  if (text == nullptr) return 1;
  const std::string_view choice(text, length);
  *static_cast<long*>(saved) = 0;
  if (SameIgnoringCase(choice, "NONE")) return 0;
  const bool move = SameIgnoringCase(choice, "MOVE");
  if (!move && !SameIgnoringCase(choice, "COPY")) return 1;
  const Status done = CatchExceptions([&] {
    return move ? TheDatabase().TakeOver() : TheDatabase().ownership().DiscardIdentity();
  });
  if (!done) Raise(done.error(), "");
  return done ? 0 : 1;
}

MYSQL_SYSVAR_ENUM(takeover, takeover, PLUGIN_VAR_NOCMDOPT,
                  "What `coldbase takeover` sets. MOVE makes this server the owner of its store. "
                  "COPY makes it a new server from its next start",
                  TakeOver, nullptr, 0, &takeovers);

}  // namespace

st_mysql_sys_var* TakeoverVariable() { return MYSQL_SYSVAR(takeover); }

}  // namespace coldbase::mariadb

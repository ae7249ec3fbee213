#include "mariadb/tiered/hooks.h"

#include <fmt/core.h>

#include <string_view>

#include "base/guard.h"
#include "base/log.h"
#include "mariadb/errors.h"
#include "mariadb/table/table_name.h"
#include "mariadb/tiered/copy_target.h"
#include "mariadb/tiered/refusals.h"
#include "mariadb/tiered/tiered_handler.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/workarounds/statement_hook.h"
#include "mariadb/workarounds/tier_mark.h"

namespace coldbase::mariadb {

// A share that is not in the server's cache belongs to a table that DDL is making.
handler* WrapIfTiered(Engine& engine, handler* own, TABLE_SHARE& share, MEM_ROOT* memory) {
  const db::TierId tier = TierOf(share);
  const bool is_new = share.tmp_table != NO_TMP_TABLE;
  if (!engine.tiering || (tier == 0 && !is_new)) return own;
  THD* const thd = current_thd;
  if (is_new && thd != nullptr && !thd->is_error()) {
    const Status accepted = CatchExceptions([&] { return RefuseNewForeignKeys(thd, share); });
    if (!accepted) {
      Raise(accepted.error(), "");
      delete own;
      return nullptr;
    }
  }
  if (tier == 0) return own;
  own->init();
  if (is_new) return new (memory) CopyTarget(engine, own, &share);
  return new (memory) TieredHandler(engine, own, &share, tier);
}

int DropWithColdPart(Engine& engine, handlerton* owner, const char* path,
                     int (*drop)(handlerton*, const char*)) {
  THD* const thd = current_thd;
  if (std::string_view(path).ends_with(fmt::format("/mysql/{}", kSideTableName))) {
    Raise({ErrorCode::kRefused, "this table says which rows of the tiered tables are cold"}, "");
    return HA_ERR_UNSUPPORTED;
  }
  // An ALTER also drops the old table after a copy, but the copy then has the cold part.
  const enum_sql_command command = thd == nullptr ? SQLCOM_END : thd->lex->sql_command;
  const bool ends_table = command == SQLCOM_DROP_TABLE || command == SQLCOM_DROP_DB ||
                          command == SQLCOM_CREATE_TABLE || command == SQLCOM_CREATE_SEQUENCE;
  const db::TierId tier = ends_table && engine.tiering ? TierOfFile(thd, path) : 0;
  const int error = drop(owner, path);
  if (error != 0 || tier == 0) return error;
  const Status marked = CatchExceptions([&]() -> Status {
    CB_ASSIGN(const auto dropped, engine.tiering->tiers().Open(tier));
    return dropped->MarkDropped();
  });
  if (!marked) {
    Log(LogLevel::kWarning,
        fmt::format("the cold rows of {} stay in the store: {}", path, marked.error().message));
  }
  return 0;
}

void SkipStartOfTieredAlter(THD* thd) {
  if (!StartsTwoPhaseAlter(*thd) || thd->is_error()) return;
  const TABLE_LIST& table = *thd->lex->query_tables;
  const Result<db::TierId> tier = CatchExceptions([&]() -> Result<db::TierId> {
    return TierOfFile(thd, PathOf(StoredName(table.db.str, table.table_name.str)).c_str());
  });
  if (tier.value_or(0) != 0) SkipStatement(thd);
}

}  // namespace coldbase::mariadb

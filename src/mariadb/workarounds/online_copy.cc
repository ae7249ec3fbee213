#include "mariadb/workarounds/online_copy.h"

namespace coldbase::mariadb {

void ReadSourceWithLocks(THD* thd) {
  if (!kServerCopiesOnline || thd == nullptr || thd->lex->sql_command != SQLCOM_ALTER_TABLE ||
      thd->lock != nullptr) {
    return;
  }
  // The table in the statement's own list may have been closed again, so the open ones are
  // searched.
  for (TABLE* table = thd->open_tables; table != nullptr; table = table->next) {
    if (table->pos_in_table_list == thd->lex->query_tables && table->reginfo.lock_type == TL_READ)
      table->reginfo.lock_type = TL_READ_NO_INSERT;
  }
}

void PlanOfflineCopy(THD* thd, HA_CREATE_INFO& altered) {
  ReadSourceWithLocks(thd);
  if (!kServerCopiesOnline || !thd->slave_thread) return;
  for (Alter_info* alter : {altered.alter_info, &thd->lex->alter_info}) {
    if (alter != nullptr && alter->requested_lock == Alter_info::ALTER_TABLE_LOCK_NONE)
      alter->requested_lock = Alter_info::ALTER_TABLE_LOCK_DEFAULT;
  }
}

Status KeepWritersOut(THD* thd, const TABLE& table) {
  MDL_ticket* const held = table.mdl_ticket;
  if (!kServerCopiesOnline || held == nullptr || held->get_type() != MDL_SHARED_NO_WRITE) return {};
  if (thd->lex->alter_info.requested_lock == Alter_info::ALTER_TABLE_LOCK_NONE) {
    my_error(ER_ALTER_OPERATION_NOT_SUPPORTED_REASON, MYF(0), "LOCK=NONE", "HBASE", "LOCK=SHARED");
    return Fail(ErrorCode::kUnsupported, "LOCK=NONE is not supported for a copy");
  }
  // A request with another duration makes a second lock, which the server does not weaken.
  MDL_request request;
  MDL_REQUEST_INIT_BY_KEY(&request, held->get_key(), MDL_SHARED_NO_WRITE, MDL_STATEMENT);
  return thd->mdl_context.acquire_lock(&request, 0) ? InterruptedError() : Status();
}

}  // namespace coldbase::mariadb

#include "mariadb/workarounds/hidden_table.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "mariadb/workarounds/innodb_hooks.h"

namespace coldbase::mariadb {
namespace {

Failure HiddenTableError(const TABLE_SHARE& share, std::string_view action, int error) {
  return Fail(error == HA_ERR_NO_SUCH_TABLE ? ErrorCode::kNoSuchTable : ErrorCode::kRefused,
              fmt::format("InnoDB cannot {} its table mysql.{} (error {}); see the error log",
                          action, share.table_name.str, error));
}

// The server would report a failure as one of the client's own table.
int OpenQuietly(THD* thd, TABLE_SHARE& share, uint handler_mode, TABLE& table) {
  const OwnHandlers own;
  Dummy_error_handler quiet;
  thd->push_internal_handler(&quiet);
  const bool opened = open_table_from_share(thd, &share, &share.table_name, handler_mode,
                                            EXTRA_RECORD, HA_OPEN_NO_PSI_CALL, &table,
                                            /*is_create_table=*/false) == OPEN_FRM_OK;
  thd->pop_internal_handler();
  return opened ? 0 : static_cast<int>(share.open_errno);
}

}  // namespace

Result<HiddenTable::Share> HiddenTable::Define(THD* thd, const char* name,
                                               std::string_view definition) {
  const std::string key = fmt::format("mysql{0}{1}{0}", '\0', name);
  TABLE_SHARE* const made = alloc_table_share("mysql", name, key.data(), key.size());
  if (made == nullptr) throw std::bad_alloc();
  Share share(made, free_table_share);
  share->db_plugin = ha_lock_engine(nullptr, Innodb());
  const OwnHandlers own;
  const int error =
      share->init_from_sql_statement_string(thd, false, definition.data(), definition.size());
  if (error != 0) return HiddenTableError(*share, "define", error);
  return share;
}

Status HiddenTable::Create(THD* thd, const Share& share) {
  TABLE form;
  int error = OpenQuietly(thd, *share, 0, form);
  if (error == 0) {
    Alter_info no_foreign_keys;
    HA_CREATE_INFO info{};
    info.init();
    info.db_type = Innodb();
    info.alter_info = &no_foreign_keys;
    update_create_info_from_table(&info, &form);
    const enum_sql_command command = std::exchange(thd->lex->sql_command, SQLCOM_CREATE_TABLE);
    error = form.file->ha_create(share->normalized_path.str, &form, &info);
    thd->lex->sql_command = command;
    closefrm(&form);
  }
  return error == 0 ? Status() : HiddenTableError(*share, "create", error);
}

Result<std::unique_ptr<HiddenTable>> HiddenTable::Open(THD* thd, Share share) {
  auto hidden = std::make_unique<HiddenTable>(std::move(share));
  const int error = OpenQuietly(thd, *hidden->share_, HA_OPEN_KEYFILE, hidden->table_);
  if (error != 0) return HiddenTableError(*hidden->share_, "open", error);
  hidden->open_ = true;
  const TABLE_SHARE& opened = *hidden->share_;
  hidden->place_in_statement_.init_one_table(&opened.db, &opened.table_name, nullptr, TL_WRITE);
  hidden->table_.pos_in_table_list = &hidden->place_in_statement_;
  hidden->table_.in_use = nullptr;
  hidden->table_.use_all_columns();
  restore_record(&hidden->table_, s->default_values);
  return hidden;
}

HiddenTable::~HiddenTable() {
  if (open_) closefrm(&table_);
}

int HiddenTable::Lock(THD* thd, thr_lock_type type) {
  table_.in_use = thd;
  table_.reginfo.lock_type = type;
  handler& file = *table_.file;
  const enum_sql_command command = std::exchange(thd->lex->sql_command, SQLCOM_SELECT);
  file.store_lock(thd, nullptr, type);
  thd->lex->sql_command = command;
  file.mark_trx_read_write_done = false;
  return file.ha_external_lock(thd, type >= TL_FIRST_WRITE ? F_WRLCK : F_RDLCK);
}

void HiddenTable::Unlock() {
  table_.file->ha_index_or_rnd_end();
  table_.file->ha_external_unlock(table_.in_use);
  table_.in_use = nullptr;
}

}  // namespace coldbase::mariadb

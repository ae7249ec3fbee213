#include "mariadb/tiered/mark.h"

#include <fmt/core.h>

#include <string>

#include "base/guard.h"
#include "mariadb/errors.h"
#include "mariadb/session.h"
#include "mariadb/table/encryption.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/tiered/refusals.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/innodb_hooks.h"
#include "mariadb/workarounds/tier_mark.h"

namespace coldbase::mariadb {
namespace {

Failure MisplacedMark() {
  return Fail(
      ErrorCode::kUnsupported,
      fmt::format("coldbase_tiered() can only stand alone in ALTER TABLE ... ADD CONSTRAINT {} "
                  "CHECK (coldbase_tiered()); use `coldbase tier`",
                  kMarkName));
}

Status CheckMayTier(THD* thd, TABLE& table) {
  CB_TRY(RefuseLoggedMarkChange(*thd));
  if (TierOf(*table.s) != 0) return Fail(ErrorCode::kRefused, "it is tiered already");
  if (table.s->tmp_table != NO_TMP_TABLE || table.file->partition_ht() != Innodb() ||
      table.s->table_category != TABLE_CATEGORY_USER) {
    return Fail(ErrorCode::kUnsupported, "only an ordinary InnoDB table can be tiered");
  }
  if (IsHistoryReplica())
    return Fail(ErrorCode::kUnsupported, "a history replica cannot have tiered tables");
  CB_TRY(RefuseUntierableDefinition(table));
  CB_TRY(RefuseForeignKeys(table));
  return RefuseEncrypted(thd, table);
}

class Mark final : public Item_bool_func {
 public:
  // `table` has the mark in its definition. It is null, and `tier` zero, for a new mark.
  Mark(THD* thd, Engine& engine, db::TierId tier, TABLE* table)
      : Item_bool_func(thd), engine_(engine), tier_(tier), table_(table) {}

  bool val_bool() override { return true; }
  LEX_CSTRING func_name_cstring() const override { return {STRING_WITH_LEN("coldbase_tiered")}; }

  void print(String* text, enum_query_type /*type*/) override {
    const std::string shown = table_ == nullptr || StaysInDefinition() ? MarkText(tier_) : "1";
    text->append(shown.data(), shown.size());
  }

  // DROP COLUMN silently drops a constraint that uses no column which stays. The server has the
  // dropped columns in `tmp_set`.
  bool register_field_in_read_map(void* /*table*/) override {
    if (table_ == nullptr || !Alters(*current_thd)) return false;
    uint field = 0;
    while (field < table_->s->fields && bitmap_is_set(&table_->tmp_set, field)) ++field;
    if (field < table_->s->fields) bitmap_set_bit(table_->read_set, field);
    return false;
  }

  // This is the server's last call before it writes the definition of the altered table.
  bool check_vcol_func_processor(void* argument) override {
    THD* const thd = current_thd;
    if (table_ != nullptr || made_in_ == thd->query_id) return false;
    Alter_info* const alter = static_cast<vcol_func_processor_result*>(argument)->alter_info;
    const Status made = CatchExceptions([&] { return MakeTier(thd, alter); });
    if (made) return false;
    const TABLE* const table = thd->lex->query_tables->table;
    Raise(made.error(), table == nullptr ? "" : Subject(*table->s));
    return true;
  }

 protected:
  Item* shallow_copy(THD* thd) const override { return get_item_copy<Mark>(thd, this); }

 private:
  bool IsBeingAltered() const {
    Session* const session = Session::Find(engine_, current_thd);
    return session != nullptr && session->statement().altered_tier == tier_;
  }

  bool StaysInDefinition() const {
    if (!IsBeingAltered()) return false;
    const THD& thd = *current_thd;
    const LEX& statement = *thd.lex;
    if (statement.sql_command != SQLCOM_ALTER_TABLE) return true;
    const handlerton* const engine = statement.create_info.db_type;
    const bool leaves_innodb = (statement.create_info.used_fields & HA_CREATE_USED_ENGINE) != 0 &&
                               engine != nullptr && engine != Innodb() && engine != partition_hton;
    const bool is_converted_partition =
        (statement.alter_info.partition_flags & ALTER_PARTITION_CONVERT_OUT) != 0 &&
        thd.work_part_info == nullptr;
    return !leaves_innodb && !is_converted_partition;
  }

  Status MakeTier(THD* thd, Alter_info* alter) {
    Alter_info& written = thd->lex->alter_info;
    const Virtual_column_info* const constraint = written.check_constraint_list.head();
    if (alter == nullptr || written.flags != ALTER_ADD_CHECK_CONSTRAINT ||
        written.partition_flags != 0 || written.check_constraint_list.elements != 1 ||
        constraint->expr != this ||
        std::string_view(constraint->name.str, constraint->name.length) != kMarkName) {
      return MisplacedMark();
    }
    CB_TRY(CheckMayTier(thd, *thd->lex->query_tables->table));
    CB_TRY(engine_.tiering->sessions().CreateSideTable());
    CB_ASSIGN(tier_, engine_.tiering->tiers().Create());
    made_in_ = thd->query_id;
    // InnoDB copies a table to check a new constraint. It is told of a dropped one instead, for
    // which only the definition changes.
    alter->flags = ALTER_DROP_CHECK_CONSTRAINT;
    return {};
  }

  Engine& engine_;
  db::TierId tier_;
  TABLE* const table_;
  query_id_t made_in_ = -1;
};

Result<Item*> MakeMark(Engine& engine, THD* thd, List<Item>* arguments) {
  CB_TRY(CheckTieringIsAvailable(engine));
  LEX& statement = *thd->lex;
  const uint count = arguments == nullptr ? 0 : arguments->elements;
  if (statement.parse_vcol_expr && count == 1) {
    return new (thd->mem_root) Mark(thd, engine, arguments->head()->val_uint(),
                                    statement.first_select_lex()->table_list.first->table);
  }
  if (statement.parse_vcol_expr || count != 0 || statement.sql_command != SQLCOM_ALTER_TABLE)
    return MisplacedMark();
  return new (thd->mem_root) Mark(thd, engine, 0, nullptr);
}

}  // namespace

Item* NewMark(Engine& engine, THD* thd, List<Item>* arguments) {
  const Result<Item*> made = CatchExceptions([&] { return MakeMark(engine, thd, arguments); });
  if (!made) Raise(made.error(), "");
  return made.value_or(nullptr);
}

}  // namespace coldbase::mariadb

#include "mariadb/tiered/functions.h"

#include <fmt/core.h>

#include <string>

#include "base/guard.h"
#include "base/text.h"
#include "mariadb/errors.h"
#include "mariadb/table/table_name.h"
#include "mariadb/tiered/adoption.h"
#include "mariadb/tiered/moves.h"
#include "mariadb/tiered/tiering.h"

namespace coldbase::mariadb {
namespace {

// A move runs in a session of its own, which would wait for this session's locks.
Status CheckHoldsNoLocks(THD& thd) {
  if (!thd.in_active_multi_stmt_transaction() && thd.locked_tables_mode == LTM_NONE &&
      thd.open_tables == nullptr) {
    return {};
  }
  return Fail(ErrorCode::kUnsupported,
              "call it in a SELECT with no tables, outside a transaction and LOCK TABLES");
}

// What the functions share. They have effects, so the server must call them for each row, and must
// not keep them in a table's definition or in the binary log.
template <typename Self, typename Base>
class TierFunction : public Base {
 public:
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): each function inherits it.
  TierFunction(THD* thd, Engine& engine, List<Item>& arguments)
      : Base(thd, arguments), engine_(engine) {
    thd->lex->uncacheable(UNCACHEABLE_SIDEEFFECT);
    thd->lex->set_stmt_unsafe(LEX::BINLOG_STMT_UNSAFE_SYSTEM_FUNCTION);
  }

  LEX_CSTRING func_name_cstring() const override {
    return {Self::kName.data(), Self::kName.size()};
  }
  bool const_item() const override { return false; }
  table_map used_tables() const override { return Base::used_tables() | RAND_TABLE_BIT; }
  bool check_vcol_func_processor(void* result) override {
    return mark_unsupported_function(Self::kName.data(), "()", result, VCOL_IMPOSSIBLE);
  }

 protected:
  Item* shallow_copy(THD* thd) const override {
    return get_item_copy<Self>(thd, static_cast<const Self*>(this));
  }

  Engine& engine() const { return engine_; }

  // Runs `work`, which returns a Result. After an error, the function's value is NULL.
  template <typename Work>
  auto Evaluate(Work work) {
    auto result = CatchExceptions(work);
    if (result.Is(ErrorCode::kNoSuchTable) && !current_thd->is_error())
      my_message(ER_NO_SUCH_TABLE, result.error().message.c_str(), MYF(0));
    if (!result && !current_thd->is_error()) Raise(result.error(), Self::kName);
    this->null_value = !result;
    return result;
  }

  Result<std::string> TextArgument(uint number) {
    String buffer;
    String converted;
    const String* const text =
        this->args[number]->val_str(&buffer, &converted, system_charset_info);
    if (text == nullptr) return Fail(ErrorCode::kInvalidArgument, "an argument is NULL");
    return std::string(text->ptr(), text->length());
  }

  // The table that this argument names, in the database that the first one names. Fails unless the
  // user has that privilege on it.
  Result<SqlName> TableArgument(uint number, privilege_t privilege) {
    CB_ASSIGN(const std::string database, TextArgument(0));
    CB_ASSIGN(const std::string table, TextArgument(number));
    const auto is_name = [](const std::string& text) {
      return !text.empty() && text.size() <= NAME_LEN && text.find('\0') == std::string::npos &&
             !text.starts_with(MYSQL50_TABLE_NAME_PREFIX);
    };
    if (!is_name(database) || !is_name(table))
      return Fail(ErrorCode::kInvalidArgument, "give the names of a database and of a table");
    SqlName named{database, table};
    if (lower_case_table_names != 0) named = {LowerName(database), LowerName(table)};
    const LEX_CSTRING in_database{named.database.c_str(), named.database.size()};
    const LEX_CSTRING table_name{named.table.c_str(), named.table.size()};
    TABLE_LIST list;
    list.init_one_table(&in_database, &table_name, nullptr, TL_READ);
    if (check_table_access(current_thd, privilege, &list, false, 1, false) ||
        (list.grant.privilege & privilege) != privilege) {
      return Fail(ErrorCode::kRefused, "the account lacks a privilege on the whole table");
    }
    return named;
  }

 private:
  Engine& engine_;
};

class PickFunction final : public TierFunction<PickFunction, Item_longlong_func> {
 public:
  static constexpr std::string_view kName = "coldbase_pick";
  static constexpr uint kArguments = 1;
  using TierFunction::TierFunction;

  longlong val_int() override {
    const Status picked = Evaluate([this]() -> Status {
      Item* const column = args[0]->real_item();
      if (column->type() != FIELD_ITEM)
        return Fail(ErrorCode::kInvalidArgument, "the argument must be a column of a tiered table");
      TABLE& table = *static_cast<Item_field*>(column)->field->table;
      return table.null_row ? Status() : PickRow(engine(), table);
    });
    return picked ? 1 : 0;
  }
};

class MoveFunction final : public TierFunction<MoveFunction, Item_longlong_func> {
 public:
  static constexpr std::string_view kName = "coldbase_move";
  static constexpr uint kArguments = 3;
  using TierFunction::TierFunction;

  longlong val_int() override {
    const Result<std::uint64_t> moved = Evaluate([this]() -> Result<std::uint64_t> {
      THD* const thd = current_thd;
      CB_TRY(CheckHoldsNoLocks(*thd));
      CB_ASSIGN(const SqlName named, TableArgument(1, ALTER_ACL));
      CB_ASSIGN(const std::string to, TextArgument(2));
      if (SameIgnoringCase(to, "cold")) return MovePickedToCold(engine(), thd, named);
      if (SameIgnoringCase(to, "hot")) return MovePickedToHot(engine(), thd, named);
      return Fail(ErrorCode::kInvalidArgument, "the last argument must be 'cold' or 'hot'");
    });
    return static_cast<longlong>(moved.value_or(0));
  }
};

class AdoptFunction final : public TierFunction<AdoptFunction, Item_longlong_func> {
 public:
  static constexpr std::string_view kName = "coldbase_adopt";
  static constexpr uint kArguments = 3;
  using TierFunction::TierFunction;

  longlong val_int() override {
    const Result<std::uint64_t> adopted = Evaluate([this]() -> Result<std::uint64_t> {
      CB_TRY(CheckHoldsNoLocks(*current_thd));
      CB_ASSIGN(const SqlName named, TableArgument(1, ALTER_ACL | INSERT_ACL));
      CB_ASSIGN(const SqlName source, TableArgument(2, SELECT_ACL));
      std::optional<SqlName> emptied;
      if (arg_count > kArguments) {
        CB_ASSIGN(emptied, TableArgument(3, DELETE_ACL));
      }
      return AdoptRows(engine(), current_thd, named, source, emptied);
    });
    return static_cast<longlong>(adopted.value_or(0));
  }
};

class TierStatusFunction final : public TierFunction<TierStatusFunction, Item_str_func> {
 public:
  static constexpr std::string_view kName = "coldbase_tier_status";
  static constexpr uint kArguments = 2;
  using TierFunction::TierFunction;

  bool fix_length_and_dec(THD* /*thd*/) override {
    constexpr std::size_t kMaxCharacters = 255;
    fix_length_and_charset(kMaxCharacters, system_charset_info);
    set_maybe_null();
    return false;
  }

  String* val_str(String* buffer) override {
    const auto described = Evaluate([this]() -> Result<std::optional<std::string>> {
      CB_ASSIGN(const SqlName named, TableArgument(1, SELECT_ACL));
      return DescribeTier(engine(), current_thd, named);
    });
    const std::optional<std::string> text = described.value_or(std::nullopt);
    null_value = !text || buffer->copy(text->data(), text->size(), system_charset_info);
    return null_value ? nullptr : buffer;
  }
};

template <typename Function>
Item* NewFunction(Engine& engine, THD* thd, List<Item>* arguments, uint optional_arguments = 0) {
  if (arguments == nullptr || arguments->elements < Function::kArguments ||
      arguments->elements > Function::kArguments + optional_arguments) {
    my_error(ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT, MYF(0), Function::kName.data());
    return nullptr;
  }
  const Status available = CatchExceptions([&] { return CheckTieringIsAvailable(engine); });
  if (available) return new (thd->mem_root) Function(thd, engine, *arguments);
  Raise(available.error(), Function::kName);
  return nullptr;
}

}  // namespace

Item* NewPickFunction(Engine& engine, THD* thd, List<Item>* arguments) {
  return NewFunction<PickFunction>(engine, thd, arguments);
}

Item* NewMoveFunction(Engine& engine, THD* thd, List<Item>* arguments) {
  return NewFunction<MoveFunction>(engine, thd, arguments);
}

Item* NewAdoptFunction(Engine& engine, THD* thd, List<Item>* arguments) {
  return NewFunction<AdoptFunction>(engine, thd, arguments, /*optional_arguments=*/1);
}

Item* NewTierStatusFunction(Engine& engine, THD* thd, List<Item>* arguments) {
  return NewFunction<TierStatusFunction>(engine, thd, arguments);
}

}  // namespace coldbase::mariadb

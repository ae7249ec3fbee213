#include "mariadb/tiered/side_table.h"

#include <fmt/core.h>

#include <array>
#include <optional>

#include "mariadb/workarounds/innodb_settings.h"

namespace coldbase::mariadb {
namespace {

// This definition is stored: see docs/format.md.
constexpr std::string_view kSideTableDefinition =
    "CREATE TABLE side (row_group BIGINT UNSIGNED NOT NULL, name VARBINARY(255) NOT NULL, "
    "value LONGBLOB NOT NULL, PRIMARY KEY (row_group, name)) "
    "ROW_FORMAT=DYNAMIC STATS_PERSISTENT=0 CHARSET=binary";
constexpr std::size_t kGroupField = 0;
constexpr std::size_t kNameField = 1;
constexpr std::size_t kValueField = 2;
constexpr std::size_t kSideKeyBytes = 8 + 2 + 255;

thr_lock_type LockTypeOf(table::SideTable::Lock lock) {
  using Lock = table::SideTable::Lock;
  switch (lock) {
    case Lock::kNone:
      return TL_READ;
    case Lock::kShared:
      return TL_READ_WITH_SHARED_LOCKS;
    case Lock::kSharedOrSkip:
      return TL_READ_SKIP_LOCKED;
    case Lock::kExclusiveOrSkip:
      return TL_WRITE_SKIP_LOCKED;
    case Lock::kExclusive:
      break;
  }
  return TL_WRITE;
}

}  // namespace

Result<HiddenTable::Share> DefineSideTable(THD* thd) {
  return HiddenTable::Define(thd, kSideTableName, kSideTableDefinition);
}

Failure InnodbFailure(int error) {
  // With innodb_rollback_on_timeout, a timeout ends the transaction as a deadlock does.
  if (error == HA_ERR_LOCK_DEADLOCK || current_thd->transaction_rollback_request)
    return Fail(ErrorCode::kConflict, "InnoDB has rolled the transaction back; try again");
  switch (error) {
    case HA_ERR_LOCK_WAIT_TIMEOUT:
      return Fail(ErrorCode::kLockTimeout, "another transaction has locked a row; try again");
    case HA_ERR_FOUND_DUPP_KEY:
      return Fail(ErrorCode::kDuplicateKey, "duplicate key");
    case HA_ERR_TABLE_DEF_CHANGED:
      return Fail(ErrorCode::kTableChanged, "the table has been rebuilt; try again");
    case HA_ERR_ABORTED_BY_USER:
      return InterruptedError();
    case HA_ERR_RECORD_FILE_FULL:
      return Fail(ErrorCode::kRefused, "InnoDB's disk is full");
    default:
      return Fail(ErrorCode::kRefused, fmt::format("InnoDB failed with error {}", error));
  }
}

template <typename Work>
Result<bool> InnodbSideTable::Locked(Lock lock, Work work) {
  int error = hidden_->Lock(current_thd, LockTypeOf(lock));
  if (error == 0) {
    const std::unique_ptr<HiddenTable, void (*)(HiddenTable*)> unlock(
        hidden_.get(), [](HiddenTable* hidden) { hidden->Unlock(); });
    std::optional<SkippingRead> skipping;
    if (lock == Lock::kSharedOrSkip || lock == Lock::kExclusiveOrSkip)
      skipping.emplace(current_thd);
    error = work(*hidden_->table().file);
  }
  // A snapshot from before the side table was made shows no rows of it.
  const bool too_old = error == HA_ERR_TABLE_DEF_CHANGED && lock == Lock::kNone;
  if (error == 0 || error == HA_ERR_RECORD_IS_THE_SAME) return true;
  if (error == HA_ERR_KEY_NOT_FOUND || error == HA_ERR_END_OF_FILE ||
      error == HA_ERR_FOUND_DUPP_KEY || too_old) {
    return false;
  }
  last_error_ = error;
  return InnodbFailure(error);
}

void InnodbSideTable::SetKey(std::uint64_t group, std::string_view name) {
  Field** const fields = hidden_->table().field;
  fields[kGroupField]->store(static_cast<longlong>(group), true);
  fields[kNameField]->store(name.empty() ? "" : name.data(), name.size(), &my_charset_bin);
}

void InnodbSideTable::SetValue(std::string_view value) {
  auto& blob = static_cast<Field_blob&>(*hidden_->table().field[kValueField]);
  blob.set_ptr(value.size(), reinterpret_cast<uchar*>(const_cast<char*>(value.data())));
}

std::string_view InnodbSideTable::ValueOf(std::size_t field) {
  String unused;
  String view;
  const String* const value = hidden_->table().field[field]->val_str(&unused, &view);
  return {value->ptr(), value->length()};
}

int InnodbSideTable::Seek(std::uint64_t group, std::string_view name, ha_rkey_function find) {
  TABLE& side = hidden_->table();
  SetKey(group, name);
  std::array<uchar, kSideKeyBytes> key{};
  key_copy(key.data(), side.record[0], side.key_info, 0);
  if (const int error = side.file->ha_index_init(0, true); error != 0) return error;
  return side.file->ha_index_read_map(side.record[0], key.data(), HA_WHOLE_KEY, find);
}

Result<std::optional<std::string>> InnodbSideTable::Get(std::uint64_t group, std::string_view name,
                                                        Lock lock) {
  std::optional<std::string> value;
  CB_TRY(Locked(lock, [&](handler& /*file*/) {
    const int error = Seek(group, name, HA_READ_KEY_EXACT);
    if (error == 0) value = ValueOf(kValueField);
    return error;
  }));
  return value;
}

Status InnodbSideTable::Scan(std::uint64_t group, std::string_view from, const Visit& visit) {
  TABLE& side = hidden_->table();
  Result<bool> goes_on = true;
  CB_TRY(Locked(Lock::kNone, [&](handler& file) {
    int error = Seek(group, from, HA_READ_KEY_OR_NEXT);
    while (error == 0 && static_cast<std::uint64_t>(side.field[kGroupField]->val_int()) == group) {
      goes_on = visit(ValueOf(kNameField), ValueOf(kValueField));
      if (!goes_on || !*goes_on) break;
      error = file.ha_index_next(side.record[0]);
    }
    return error;
  }));
  CB_TRY(goes_on);
  return {};
}

Result<bool> InnodbSideTable::Insert(std::uint64_t group, std::string_view name,
                                     std::string_view value) {
  return Locked(Lock::kExclusive, [&](handler& file) {
    SetKey(group, name);
    SetValue(value);
    return file.ha_write_row(hidden_->table().record[0]);
  });
}

Status InnodbSideTable::Update(std::uint64_t group, std::string_view name, std::string_view value) {
  TABLE& side = hidden_->table();
  CB_TRY(Locked(Lock::kExclusive, [&](handler& file) {
    if (const int error = Seek(group, name, HA_READ_KEY_EXACT); error != 0) return error;
    store_record(&side, record[1]);
    SetValue(value);
    return file.ha_update_row(side.record[1], side.record[0]);
  }));
  return {};
}

Status InnodbSideTable::Delete(std::uint64_t group, std::string_view name) {
  CB_TRY(Locked(Lock::kExclusive, [&](handler& file) {
    const int error = Seek(group, name, HA_READ_KEY_EXACT);
    return error != 0 ? error : file.ha_delete_row(hidden_->table().record[0]);
  }));
  return {};
}

}  // namespace coldbase::mariadb

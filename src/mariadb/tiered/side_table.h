// The side table, as an InnoDB table. table/tiered/services.h says what it is for.
#pragma once

#include <functional>
#include <memory>

#include "mariadb/workarounds/hidden_table.h"
#include "table/tiered/services.h"

namespace coldbase::mariadb {

inline constexpr const char* kSideTableName = "coldbase_tiers";
Result<HiddenTable::Share> DefineSideTable(THD* thd);

// The error that stands for a handler error code of InnoDB.
Failure InnodbFailure(int error);

// It works in the transaction of the thread's current session.
class InnodbSideTable final : public table::SideTable {
 public:
  // After each failure, `last_error` has InnoDB's own code.
  InnodbSideTable(std::unique_ptr<HiddenTable> hidden, int& last_error)
      : hidden_(std::move(hidden)), last_error_(last_error) {}

  Result<std::optional<std::string>> Get(std::uint64_t group, std::string_view name,
                                         Lock lock) override;
  Status Scan(std::uint64_t group, std::string_view from, const Visit& visit) override;
  Result<bool> Insert(std::uint64_t group, std::string_view name, std::string_view value) override;
  Status Update(std::uint64_t group, std::string_view name, std::string_view value) override;
  Status Delete(std::uint64_t group, std::string_view name) override;

 private:
  // Runs `work`, which returns a handler error code, with the table locked. Returns false for the
  // codes that mean a missing or a duplicate row.
  template <typename Work>
  Result<bool> Locked(Lock lock, Work work);
  void SetKey(std::uint64_t group, std::string_view name);
  void SetValue(std::string_view value);
  int Seek(std::uint64_t group, std::string_view name, ha_rkey_function find);
  std::string_view ValueOf(std::size_t field);

  const std::unique_ptr<HiddenTable> hidden_;
  int& last_error_;
};

}  // namespace coldbase::mariadb

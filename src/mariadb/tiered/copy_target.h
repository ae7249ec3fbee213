#pragma once

#include <optional>

#include "mariadb/session.h"
#include "mariadb/tiered/record_converter.h"
#include "mariadb/workarounds/forwarding_handler.h"

namespace coldbase::mariadb {

// The handler of the table that a copying ALTER fills. It sends each row to the tier that the row
// came from, so no cold row touches the local disk.
class CopyTarget final : public ForwardingHandler {
 public:
  CopyTarget(Engine& engine, handler* inner, TABLE_SHARE* share)
      : ForwardingHandler(inner, share), engine_(engine) {}

  int open(const char* path, int mode, uint flags) override;
  int write_row(const uchar* record) override;
  int extra(ha_extra_function hint) override;
  int info(uint what) override;
  void print_error(int error, myf flags) override;

 private:
  Session::Statement& statement() { return Session::Of(engine_, ha_thd()).statement(); }
  // Runs `work`, which takes the statement's TierDdl. Returns 0 or a handler error code.
  template <typename Work>
  int Run(Work work);
  Status Begin(table::TierDdl& ddl);
  bool AwaitStore(const Error& error);
  bool ReplacesInPlaceAlter();

  Engine& engine_;
  bool began_ = false;
  std::optional<RecordConverter> as_in_place_;
  uint duplicate_key_ = MAX_KEY;  // Unless InnoDB knows it.
  std::optional<Error> last_error_;
};

}  // namespace coldbase::mariadb

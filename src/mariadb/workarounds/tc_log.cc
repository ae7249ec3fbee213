#include "mariadb/workarounds/tc_log.h"

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/durable_file.h"
#include "base/guard.h"
#include "base/log.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {
namespace {

constexpr std::string_view kMagic = "\xFE\x23\x05\x74";

my_bool CommitInEngine(THD* /*thd*/, plugin_ref plugin, void* xid) {
  handlerton* hton = plugin_hton(plugin);
  if (hton->recover != nullptr) CallHook(hton->commit_by_xid, hton, static_cast<XID*>(xid));
  return 0;
}

// The file starts with one word of header. Each further word is zero or a transaction's number.
Status CommitLoggedTransactions() {
  const auto file = ReadWholeFile(std::filesystem::path(mysql_real_data_home) / opt_tc_log_file);
  if (!file) return Fail(file.error());
  const std::string log = file->value_or("");
  if (!log.starts_with(kMagic)) return {};
  for (std::size_t at = sizeof(my_xid); at + sizeof(my_xid) <= log.size(); at += sizeof(my_xid)) {
    my_xid number = 0;
    std::memcpy(&number, log.data() + at, sizeof number);
    if (number == 0) continue;
    XID xid;
    xid.set(number);
    plugin_foreach(nullptr, CommitInEngine, MYSQL_STORAGE_ENGINE_PLUGIN, &xid);
  }
  return {};
}

}  // namespace

void CommitTransactionsInTcLog() {
  static bool done = false;
  if (opt_bin_log || std::exchange(done, true)) return;
  if (const Status status = CatchExceptions(CommitLoggedTransactions); !status) {
    Log(LogLevel::kError, status.error().message);
  }
}

}  // namespace coldbase::mariadb

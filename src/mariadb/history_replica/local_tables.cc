#include "mariadb/history_replica/local_tables.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "base/guard.h"
#include "base/log.h"
#include "mariadb/local_session.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

// A name has at most 64 characters, and this leaves room for a suffix such as _kept_1.
constexpr std::size_t kMaxKeptNameCharacters = 38;

}  // namespace

std::string Backticked(std::string_view name) {
  std::string quoted = "`";
  for (const char letter : name) quoted.append(letter == '`' ? 2 : 1, letter);
  return quoted + '`';
}

std::string LocalName::Quoted() const { return Backticked(database) + '.' + Backticked(table); }

Result<std::string> LocalName::Definition() const {
  CB_ASSIGN(const auto bytes, ReadWholeFile(PathOf(StoredName(database, table)) + ".frm"));
  return bytes.value_or("");
}

Status WithDefinition(THD* thd, const LocalName& name,
                      const std::function<Status(const TABLE_SHARE&)>& look) {
  CB_ASSIGN(const std::string definition, name.Definition());
  if (definition.empty()) return {};
  const LEX_CSTRING database{name.database.c_str(), name.database.size()};
  const LEX_CSTRING table{name.table.c_str(), name.table.size()};
  TABLE_LIST wanted;
  wanted.init_one_table(&database, &table, nullptr, TL_READ);
  MDL_request lock;
  MDL_REQUEST_INIT(&lock, MDL_key::TABLE, database.str, table.str, MDL_SHARED_HIGH_PRIO,
                   MDL_EXPLICIT);
  if (thd->mdl_context.acquire_lock(&lock, thd->variables.lock_wait_timeout))
    return InterruptedError();
  Status status = Fail(ErrorCode::kCorrupt, name.Quoted() + " has an unreadable definition");
  if (TABLE_SHARE* share = tdc_acquire_share(thd, &wanted, GTS_TABLE)) {
    status = CatchExceptions([&] { return look(*share); });
    tdc_release_share(share);
  }
  thd->mdl_context.release_lock(lock.ticket);
  return status;
}

Status SetAside(THD* thd, const LocalName& name) {
  const char* const text = name.table.c_str();
  const std::string stem = name.table.substr(
      0, system_charset_info->charpos(text, text + name.table.size(), kMaxKeptNameCharacters));
  for (int number = 1; thd->killed == NOT_KILLED; ++number) {
    const LocalName aside{name.database, fmt::format("{}_kept_{}", stem, number)};
    CB_ASSIGN(const std::string taken, aside.Definition());
    if (!taken.empty()) continue;
    CB_TRY(RunLocally(fmt::format("RENAME TABLE {} TO {}", name.Quoted(), aside.Quoted())));
    Log(LogLevel::kWarning,
        fmt::format("the primary uses the name {} again, so the kept table is now {}",
                    name.Quoted(), aside.Quoted()));
    CrashPoint("set-aside");
    return {};
  }
  return InterruptedError();
}

}  // namespace coldbase::mariadb

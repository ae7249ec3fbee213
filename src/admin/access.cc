#include "admin/access.h"

#include <charconv>

#include "table/open_database.h"
#include "upgrade/store_upgrade.h"

namespace coldbase::admin {
namespace {

void AppendCodePoint(std::string& out, unsigned code) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
  out += static_cast<char>((trailing == 0 ? 0 : 0xFF80 >> trailing) | code >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace

store::Location LocationOf(const Address& address, Use use) {
  store::Location location{.hbase_namespace = address.space, .read_only = use == Use::kRead};
  if (address.in_hbase()) {
    location.hbase_uri = address.place;
  } else {
    location.embedded_file = address.place;
  }
  return location;
}

Result<std::unique_ptr<Access>> Access::Open(const Address& address, Use use) {
  auto access = std::make_unique<Access>();
  db::Settings& settings = access->settings_;
  settings.timeout_ms = address.timeout.count();
  settings.cache_bytes = 8 << 20;
  // Only the servers know how long their readers need replaced blocks, so a command deletes none.
  settings.reclaim_delay_ms = UINT64_MAX;
  settings.read_only = use == Use::kRead;
  settings.command = true;
  settings.background = false;
  settings.pool = &access->pool_;
  settings.older_format = &upgrade::Format1Support();
  CB_ASSIGN(access->database_, table::OpenDatabase(LocationOf(address, use), settings, {}));
  CB_TRY(access->database_->Sync());
  return access;
}

std::string Shown(const std::string& stored) {
  constexpr std::size_t kDigits = 4;
  std::string shown;
  for (std::size_t at = 0; at < stored.size(); ++at) {
    const char* const digits = stored.data() + at + 1;
    unsigned code = 0;
    if (stored[at] == '@' && at + kDigits < stored.size() &&
        std::from_chars(digits, digits + kDigits, code, 16).ptr == digits + kDigits) {
      AppendCodePoint(shown, code);
      at += kDigits;
    } else {
      shown += stored[at] == '/' ? '.' : stored[at];
    }
  }
  return shown;
}

}  // namespace coldbase::admin

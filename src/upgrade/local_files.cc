#include "upgrade/local_files.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "base/locked_file.h"
#include "base/text.h"
#include "db/identity/known_stores.h"
#include "format/record.h"
#include "upgrade/convert.h"
#include "upgrade/format1/local_records.h"
#include "upgrade/format1/reader.h"

namespace coldbase::upgrade {
namespace {

std::filesystem::path WithExtension(std::filesystem::path path, const std::string& extension) {
  return path.replace_extension(extension);
}

// Returns nullopt unless the bytes are an intact record of format 1.
template <typename T>
std::optional<T> UnsealLocalRecord(std::string_view address, std::string_view sealed) {
  return format1::Unseal<T>(format::Kind::kLocalFile, address, sealed).value_or(std::nullopt);
}

// A file that cannot be read is treated as damaged.
template <typename T>
std::optional<T> ReadLocalRecord(const std::filesystem::path& path, std::string_view address) {
  return UnsealLocalRecord<T>(address, ReadWholeFile(path).value_or(std::nullopt).value_or(""));
}

Status WriteUpgradedFile(const std::filesystem::path& path, std::string_view sealed) {
  if (const Status replaced = ReplaceFile(path, sealed); !replaced) {
    return WithContext("cannot upgrade a local file to format 2", replaced.error());
  }
  CrashPoint("upgrade-file-written");
  return {};
}

// For a file whose record has the same members in both formats. Its extension is also its address.
template <typename T>
Status ReencodeFile(const std::filesystem::path& state_file, const std::string& extension) {
  const std::filesystem::path path = WithExtension(state_file, extension);
  const std::optional<T> record = ReadLocalRecord<T>(path, extension);
  if (!record) return {};
  return WriteUpgradedFile(path, format::SealRecord(format::Kind::kLocalFile, extension, *record));
}

// The lock on the position file keeps this from changing the files of a running server.
Status UpgradeIdentityFiles(const std::filesystem::path& state_file) {
  CB_ASSIGN(const auto locked, OpenLockedFile(WithExtension(state_file, "position")));
  CB_TRY(ReencodeFile<format1::LeaseFile>(state_file, "lease"));
  if (const auto position = UnsealLocalRecord<format1::Position>("position", locked->Read())) {
    locked->Write(format::SealRecord(format::Kind::kLocalFile, "position", *position));
  }
  return {};
}

// Release 0.1.0 had no lease file, and recognized a copied data directory by its inode.
bool IsCopiedDirectory(const std::filesystem::path& state_file, const format1::StateFile& state) {
  struct stat directory{};
  return state.directory_inode != 0 && stat(state_file.parent_path().c_str(), &directory) == 0 &&
         directory.st_ino != state.directory_inode;
}

}  // namespace

Status CheckDdlIsFinished(const std::filesystem::path& state_file, bool server_recovers_ddl) {
  const auto state = ReadLocalRecord<format1::StateFile>(state_file, "");
  if (!state || state->store_id == 0) return {};
  // The queued drop of a temporary table can be forgotten, because a server drops the temporary
  // tables of its earlier runs anyway.
  const bool queued = std::ranges::any_of(state->name_changes, [&](const auto& change) {
    const bool drops_temporary = change.to.empty() && Contains(change.from, "/#sql-temptable-");
    return change.store_id == state->store_id && !drops_temporary;
  });
  if (!queued && !server_recovers_ddl) return {};
  return Fail(ErrorCode::kRefused,
              "the previous release of Coldbase stopped in the middle of DDL, which only that "
              "release can finish. Nothing has been changed. Start the server once with the "
              "previous release, read an HBASE table, stop it cleanly, and then upgrade");
}

Status UpgradeLocalFiles(const std::filesystem::path& state_file) {
  CB_TRY(UpgradeIdentityFiles(state_file));
  if (const auto state = ReadLocalRecord<format1::StateFile>(state_file, "")) {
    // The new state file has no inode, so the lease file must first record that this is a copy.
    CB_ASSIGN(const auto known, db::KnownStores::Open(state_file));
    if (IsCopiedDirectory(state_file, *state)) CB_TRY(known->AddIfMissing(state->store_id, {}));
    CB_TRY(WriteUpgradedFile(state_file, ConvertStateFile(*state)));
  }
  CB_TRY(ReencodeFile<format1::PreparedFile>(state_file, "prepared"));
  return ReencodeFile<format1::TimersFile>(state_file, "timers");
}

}  // namespace coldbase::upgrade

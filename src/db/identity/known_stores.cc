#include "db/identity/known_stores.h"

#include <algorithm>

#include "base/durable_file.h"
#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kLeaseAddress = "lease";
constexpr std::string_view kPositionAddress = "position";

std::uint64_t IdOf(const KnownStore& store) { return store.position.store_id; }

}  // namespace

Result<std::unique_ptr<KnownStores>> KnownStores::Open(const std::filesystem::path& path) {
  auto known = std::make_unique<KnownStores>();
  if (path.empty()) return known;
  known->lease_path_ = std::filesystem::path(path).replace_extension(".lease");
  CB_ASSIGN(known->position_file_,
            OpenLockedFile(std::filesystem::path(path).replace_extension(".position")));
  known->lock_id_ = known->position_file_->lock_id();

  CB_ASSIGN(const auto sealed, ReadWholeFile(known->lease_path_));
  if (!sealed) return known;
  auto contents = format::UnsealRecord<Contents>(format::Kind::kLocalFile, kLeaseAddress, *sealed);
  if (!contents) {
    return Fail(contents.error().code,
                known->lease_path_.string() + ": " + contents.error().message +
                    "; remove the file, start the server, and run `coldbase takeover`");
  }
  known->contents_ = std::move(*contents);

  // A power cut may have torn the position file. The lease file's older position is then used.
  const auto position = format::UnsealRecord<JournalPosition>(
      format::Kind::kLocalFile, kPositionAddress, known->position_file_->Read());
  KnownStore* store = position ? known->RecordOf(position->store_id) : nullptr;
  if (store != nullptr && position->entry > store->position.entry) store->position = *position;
  return known;
}

KnownStore* KnownStores::RecordOf(std::uint64_t store_id) {
  const auto found = std::ranges::find(contents_.stores, store_id, IdOf);
  return found == contents_.stores.end() ? nullptr : &*found;
}

std::optional<KnownStore> KnownStores::Find(std::uint64_t store_id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(contents_.stores, store_id, IdOf);
  return found == contents_.stores.end() ? std::nullopt : std::optional(*found);
}

std::optional<KnownStore> KnownStores::FindWithTables() const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(
      contents_.stores, [](const KnownStore& store) { return store.position.has_tables; });
  return found == contents_.stores.end() ? std::nullopt : std::optional(*found);
}

bool KnownStores::UsedElsewhere(std::uint64_t store_id) const {
  const std::optional<KnownStore> store = Find(store_id);
  return store && !store->directory.SameAs(directory());
}

Status KnownStores::Change(std::uint64_t store_id, const std::function<void(KnownStore&)>& edit) {
  return Save([&] {
    const KnownStore* found = RecordOf(store_id);
    KnownStore store =
        found != nullptr ? *found
                         : KnownStore{.position = {.store_id = store_id}, .directory = directory()};
    edit(store);
    std::erase_if(contents_.stores, [&](const KnownStore& old) { return IdOf(old) == store_id; });
    contents_.stores.insert(contents_.stores.begin(), std::move(store));
  });
}

Status KnownStores::AddIfMissing(std::uint64_t store_id, FileId directory) {
  if (store_id == 0 || Find(store_id)) return {};
  return Change(store_id, [&](KnownStore& store) {
    store.position.has_tables = true;
    store.description = "the store that it used before";
    store.directory = directory;
  });
}

void KnownStores::Advance(const JournalPosition& position) {
  const std::scoped_lock lock(mutex_);
  KnownStore* store = RecordOf(position.store_id);
  if (store == nullptr) return;
  store->position = position;
  if (!position_file_) return;
  position_file_->Write(format::SealRecord(format::Kind::kLocalFile, kPositionAddress, position));
}

bool KnownStores::identity_discarded() const {
  const std::scoped_lock lock(mutex_);
  return contents_.identity_discarded;
}

Status KnownStores::DiscardIdentity() {
  return Save([this] { contents_.identity_discarded = true; });
}

Status KnownStores::Clear() {
  return Save([this] { contents_ = {}; });
}

Status KnownStores::Save(const std::function<void()>& edit) {
  const std::scoped_lock one_writer(save_mutex_);
  std::unique_lock lock(mutex_);
  edit();
  if (lease_path_.empty()) return {};
  const std::string sealed = format::SealRecord(format::Kind::kLocalFile, kLeaseAddress, contents_);
  lock.unlock();
  return ReplaceFile(lease_path_, sealed);
}

}  // namespace coldbase::db

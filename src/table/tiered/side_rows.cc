#include "table/tiered/side_rows.h"

#include <openssl/sha.h>

#include <array>
#include <set>

#include "base/bytes.h"
#include "base/random.h"
#include "format/record.h"
#include "table/codec/record_bytes.h"

namespace coldbase::table {
namespace {

// Any other group is a tier's id. There, a name begins with a kind and the id of a set or an epoch.
constexpr std::uint64_t kSlotGroup = 0;
constexpr std::uint64_t kStateGroup = 1;
constexpr char kFilterKind = 'f';
constexpr char kSummaryKind = 's';
constexpr char kTombstoneKind = 't';
constexpr std::size_t kSetPrefixBytes = 9;

// A tombstone's name has the key itself, or the hash of a key that is too long for that.
constexpr char kPlainKey = 'k';
constexpr char kHashedKey = 'h';
constexpr std::size_t kMaxPlainKeyBytes = 200;

constexpr std::size_t kRowsDeletedAtOnce = 10'000;

struct TombstoneValue {
  std::uint64_t nonce = 0;  // InnoDB skips an update that changes nothing.
  std::string hashed_key;

  static auto Fields(auto& self) { return std::tie(self.nonce, self.hashed_key); }
};

std::string BigEndian(std::uint64_t number) {
  std::string bytes;
  AppendFixed(bytes, number, sizeof number);
  return bytes;
}

std::string SetPrefix(char kind, std::uint64_t set) { return kind + BigEndian(set); }

// No key is a prefix of another, so this is a prefix of one key's tombstones alone.
std::string KeyPrefix(std::uint64_t set, std::string_view key) {
  std::string name = SetPrefix(kTombstoneKind, set);
  if (key.size() <= kMaxPlainKeyBytes) return name.append(1, kPlainKey).append(key);
  std::array<Byte, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const Byte*>(key.data()), key.size(), hash.data());
  return name.append(1, kHashedKey).append(ViewOf(hash.data(), hash.size()));
}

std::string NameOf(std::uint64_t set, const Tombstone& tombstone) {
  return KeyPrefix(set, tombstone.key) + static_cast<char>(tombstone.writer);
}

Result<Tombstone> DecodeTombstone(std::string_view name, std::string_view stored) {
  CB_ASSIGN(TombstoneValue value, format::DecodeRecord<TombstoneValue>(stored));
  if (name.size() < kSetPrefixBytes + 2) return Fail(ErrorCode::kCorrupt, "a tombstone has no key");
  Tombstone tombstone{std::move(value.hashed_key), static_cast<Tombstone::Writer>(name.back())};
  if (name[kSetPrefixBytes] == kPlainKey)
    tombstone.key = name.substr(kSetPrefixBytes + 1, name.size() - kSetPrefixBytes - 2);
  return tombstone;
}

}  // namespace

Generation Generation::Empty() {
  return {
      .id = RandomId(), .epoch = RandomId(), .tombstone_set = RandomId(), .filter_set = RandomId()};
}

Status SideRows::Put(std::uint64_t group, std::string_view name, std::string_view value) {
  CB_ASSIGN(const bool inserted, side_.Insert(group, name, value));
  return inserted ? Status() : side_.Update(group, name, value);
}

Result<std::optional<TierState>> SideRows::ReadState() {
  CB_ASSIGN(const auto stored, side_.Get(kStateGroup, BigEndian(tier_), SideTable::Lock::kNone));
  if (!stored) return std::nullopt;
  CB_ASSIGN(TierState state, format::DecodeRecord<TierState>(*stored));
  return state;
}

Status SideRows::WriteState(const TierState& state) {
  return Put(kStateGroup, BigEndian(tier_), format::EncodeRecord(state));
}

Result<std::optional<std::string>> SideRows::ReadSummary(std::uint64_t epoch) {
  return side_.Get(tier_, SetPrefix(kSummaryKind, epoch), SideTable::Lock::kNone);
}

Status SideRows::WriteSummary(std::uint64_t epoch, std::string_view summary) {
  return Put(tier_, SetPrefix(kSummaryKind, epoch), summary);
}

Status SideRows::AddFilterSegment(std::uint64_t set, std::string_view segment) {
  return Put(tier_, SetPrefix(kFilterKind, set) + BigEndian(RandomId()), segment);
}

Status SideRows::ReadFilterSegments(std::uint64_t set,
                                    const std::function<Status(std::string_view)>& use) {
  const std::string prefix = SetPrefix(kFilterKind, set);
  return side_.Scan(tier_, prefix,
                    [&](std::string_view name, std::string_view value) -> Result<bool> {
                      if (!name.starts_with(prefix)) return false;
                      CB_TRY(use(value));
                      return true;
                    });
}

Result<std::vector<Tombstone>> SideRows::ReadTombstones(const std::string& prefix,
                                                        std::size_t limit) {
  std::vector<Tombstone> found;
  const auto add = [&](std::string_view name, std::string_view value) -> Result<bool> {
    if (!name.starts_with(prefix)) return false;
    CB_ASSIGN(found.emplace_back(), DecodeTombstone(name, value));
    return found.size() < limit;
  };
  CB_TRY(side_.Scan(tier_, prefix, add));
  return found;
}

Result<bool> SideRows::Has(std::uint64_t set, const Tombstone& tombstone) {
  CB_ASSIGN(const auto stored, side_.Get(tier_, NameOf(set, tombstone), SideTable::Lock::kNone));
  return stored.has_value();
}

Result<bool> SideRows::HasTombstone(std::uint64_t set, std::string_view key) {
  CB_ASSIGN(const auto found, ReadTombstones(KeyPrefix(set, key), 1));
  return !found.empty();
}

Result<std::vector<Tombstone>> SideRows::ListTombstones(std::uint64_t set, std::size_t limit) {
  return ReadTombstones(SetPrefix(kTombstoneKind, set), limit);
}

Result<std::uint64_t> SideRows::CountTombstones(std::uint64_t set, std::uint64_t limit) {
  const std::string prefix = SetPrefix(kTombstoneKind, set);
  std::uint64_t count = 0;
  const auto add = [&](std::string_view name, std::string_view /*value*/) -> Result<bool> {
    return name.starts_with(prefix) && ++count < limit;
  };
  CB_TRY(side_.Scan(tier_, prefix, add));
  return count;
}

Status SideRows::WriteTombstone(std::uint64_t set, const Tombstone& tombstone) {
  const std::string name = NameOf(set, tombstone);
  TombstoneValue value;
  if (tombstone.key.size() > kMaxPlainKeyBytes) value.hashed_key = tombstone.key;
  CB_ASSIGN(const bool inserted, side_.Insert(tier_, name, format::EncodeRecord(value)));
  if (inserted || tombstone.writer == Tombstone::Writer::kMover) return {};
  value.nonce = RandomId();
  return side_.Update(tier_, name, format::EncodeRecord(value));
}

Result<bool> SideRows::AwaitTombstone(std::uint64_t set, const Tombstone& tombstone) {
  CB_ASSIGN(const auto stored, side_.Get(tier_, NameOf(set, tombstone), SideTable::Lock::kShared));
  return stored.has_value();
}

Status SideRows::DeleteTombstone(std::uint64_t set, const Tombstone& tombstone) {
  return side_.Delete(tier_, NameOf(set, tombstone));
}

Result<bool> SideRows::DeleteUnused(const std::optional<TierState>& state) {
  std::set<std::string, std::less<>> used;
  const auto note_used = [&](const Generation& generation) {
    used.insert({SetPrefix(kFilterKind, generation.filter_set),
                 SetPrefix(kSummaryKind, generation.epoch),
                 SetPrefix(kTombstoneKind, generation.tombstone_set)});
  };
  if (state) note_used(state->current);
  if (state && state->pending) note_used(*state->pending);

  std::vector<std::string> unused;
  for (std::optional<std::string> from = ""; from;) {
    const auto visit = [&](std::string_view name, std::string_view /*value*/) -> Result<bool> {
      const std::string_view set = name.substr(0, kSetPrefixBytes);
      if (used.contains(set)) {
        from = PrefixEnd(set);
        return false;
      }
      unused.emplace_back(name);
      return unused.size() < kRowsDeletedAtOnce;
    };
    CB_TRY(side_.Scan(tier_, *std::exchange(from, std::nullopt), visit));
  }
  for (const std::string& name : unused) CB_TRY(side_.Delete(tier_, name));
  if (state || !unused.empty()) return !unused.empty();
  CB_TRY(side_.Delete(kStateGroup, BigEndian(tier_)));
  return true;
}

Result<std::map<db::TierId, TierState>> ReadAllStates(SideTable& side) {
  std::map<db::TierId, TierState> states;
  const auto add = [&](std::string_view name, std::string_view value) -> Result<bool> {
    CB_ASSIGN(states[ByteReader(name).Fixed(sizeof(db::TierId))],
              format::DecodeRecord<TierState>(value));
    return true;
  };
  CB_TRY(side.Scan(kStateGroup, "", add));
  return states;
}

Status CreateLockSlots(SideTable& side) {
  CB_ASSIGN(const bool exist, LockSlot(side, 0, SideTable::Lock::kNone));
  for (std::uint32_t slot = 0; !exist && slot < kLockSlots; ++slot)
    CB_TRY(side.Insert(kSlotGroup, BigEndian(slot), ""));
  return {};
}

Result<bool> LockSlot(SideTable& side, std::uint32_t slot, SideTable::Lock lock) {
  CB_ASSIGN(const auto row, side.Get(kSlotGroup, BigEndian(slot), lock));
  return row.has_value();
}

}  // namespace coldbase::table

#include "db/identity/lease_row.h"

#include <fmt/core.h>

#include <array>
#include <thread>

#include "base/random.h"
#include "db/journal/root.h"
#include "format/compression.h"
#include "format/envelope.h"

namespace coldbase::db {
namespace {

// The lease decides which process may upgrade a store, so every release must be able to read it.
// Its bytes are therefore fixed, and do not follow format/record.h.
constexpr std::uint64_t kLeaseMembers = 3;

std::string SealLease(std::string_view tag, const LeaseRecord& record) {
  std::string bytes;
  for (const std::uint64_t number :
       {kLeaseMembers, record.epoch, record.token, std::uint64_t{record.released}})
    AppendVarint(bytes, number);
  std::string payload;
  format::AppendCompressed(payload, bytes);
  return format::Seal(format::Kind::kLease, tag, payload);
}

Result<LeaseRecord> UnsealLease(const store::Slot& slot) {
  CB_ASSIGN(const std::string_view payload,
            format::Unseal(format::Kind::kLease, slot.tag, slot.body));
  CB_ASSIGN(const std::string bytes, format::Decompress(payload));
  ByteReader reader(bytes);
  if (reader.Varint() != kLeaseMembers) reader.Reject();
  const LeaseRecord record{reader.Varint(), reader.Varint(), reader.Varint() != 0};
  if (!reader.Finished()) return Fail(ErrorCode::kCorrupt, "malformed lease");
  return record;
}

}  // namespace

LeaseRow::LeaseRow(store::Store& store, const Settings& settings, std::uint64_t store_id,
                   ServerId server)
    : store_(store),
      settings_(settings),
      store_id_(store_id),
      server_(server),
      name_(fmt::format("lease{:016x}", server)) {}

Result<LeaseRow::Version> LeaseRow::Read(Deadline deadline) {
  auto slots = store_.ReadSlots(std::array{name_}, deadline);
  if (!slots) {
    // The outage may have kept a live holder from renewing, so the watch starts again.
    expiry_.reset();
    return Fail(slots.error());
  }
  const std::optional<store::Slot>& slot = slots->front();
  if (!slot) return Version();
  // A damaged row says nothing about its holder, so it reads as a token that no data directory has.
  // The server then only reads, until a takeover writes the row again.
  return Version{slot->tag,
                 UnsealLease(*slot).value_or(LeaseRecord{.epoch = UINT64_MAX / 2, .token = 1})};
}

std::string LeaseRow::NewTag() const { return SlotTag{store_id_, RandomId()}.Encode(name_); }

Result<bool> LeaseRow::Replace(const Version& current, const Version& next, Deadline deadline) {
  expiry_.reset();
  const std::string body = SealLease(next.tag, next.record);
  auto replaced = store_.SwapSlot(name_, current.tag, {next.tag, body}, deadline);
  if (!replaced) return Fail(AsDefiniteFailure(replaced.error()));
  return replaced;
}

Result<bool> LeaseRow::AwaitExpiry(const Version& current, Deadline deadline) {
  if (current.record.released) return true;
  const std::chrono::milliseconds duration(settings_.identity_lease_ms);
  if (!expiry_ || watched_tag_ != current.tag) expiry_ = Deadline::After(duration);
  watched_tag_ = current.tag;
  const Deadline expiry = *expiry_;
  while (true) {
    const bool last_read = expiry.Expired();
    if (!last_read && deadline.Remaining() <= duration / 8) {
      return Fail(ErrorCode::kUnreachable,
                  fmt::format("this server did not stop cleanly, and makes sure that no copy of it "
                              "uses {}; retry in a few seconds",
                              store_.Describe()));
    }
    if (!last_read) std::this_thread::sleep_for(duration / 16);
    CB_ASSIGN(const Version now, Read(deadline));
    if (now.tag != current.tag) return false;
    if (last_read) return true;
  }
}

Result<LeaseRow::Version> LeaseRow::AwaitUnheld(Deadline deadline) {
  CB_ASSIGN(Version current, Read(deadline));
  CB_ASSIGN(const bool expired, AwaitExpiry(current, deadline));
  if (expired) return current;
  CB_ASSIGN(current, Read(deadline));
  if (current.record.released) return current;
  return Fail(ErrorCode::kRefused,
              fmt::format("server {:016x} is running, and owns {}; stop that server first", server_,
                          store_.Describe()));
}

}  // namespace coldbase::db

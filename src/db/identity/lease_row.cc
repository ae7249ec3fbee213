#include "db/identity/lease_row.h"

#include <fmt/core.h>

#include <array>
#include <thread>

#include "base/random.h"
#include "db/journal/root.h"
#include "format/record.h"

namespace coldbase::db {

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
  auto record = format::UnsealRecord<LeaseRecord>(format::Kind::kLease, slot->tag, slot->body);
  // A damaged row says nothing of its holder. It matches no data directory, so a takeover mends it.
  return Version{slot->tag, record.value_or(LeaseRecord{.epoch = UINT64_MAX / 2, .token = 1})};
}

std::string LeaseRow::NewTag() const { return SlotTag{store_id_, RandomId()}.Encode(name_); }

Result<bool> LeaseRow::Replace(const Version& current, const Version& next, Deadline deadline) {
  expiry_.reset();
  const std::string body = format::SealRecord(format::Kind::kLease, next.tag, next.record);
  auto replaced = store_.SwapSlot(name_, current.tag, {next.tag, body}, deadline);
  if (!replaced) return Fail(WithoutDoubt(replaced.error()));
  return replaced;
}

Result<bool> LeaseRow::AwaitExpiry(const Version& current, Deadline deadline) {
  if (current.record.released) return true;
  const std::chrono::milliseconds duration(settings_.identity_lease_ms);
  if (!expiry_ || watched_tag_ != current.tag) expiry_ = Deadline::After(duration);
  watched_tag_ = current.tag;
  const Deadline expiry = *expiry_;
  while (true) {
    const bool last_look = expiry.Expired();
    if (!last_look && deadline.Remaining() <= duration / 8) {
      return Fail(ErrorCode::kUnreachable,
                  fmt::format("this server did not stop cleanly, and makes sure that no copy of it "
                              "uses {}; retry in a few seconds",
                              store_.Describe()));
    }
    if (!last_look) std::this_thread::sleep_for(duration / 16);
    CB_ASSIGN(const Version now, Read(deadline));
    if (now.tag != current.tag) return false;
    if (last_look) return true;
  }
}

Result<LeaseRow::Version> LeaseRow::AwaitVacancy(Deadline deadline) {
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

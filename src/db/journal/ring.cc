#include "db/journal/ring.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::uint64_t kTagsPerRequest = 1024;
constexpr std::uint64_t kEntriesPerRequest = 64;
constexpr std::chrono::milliseconds kPauseBeforeRepeat(20);

}  // namespace

std::string Ring::SlotName(std::uint64_t number) const { return db::SlotName(number % slots_); }

std::vector<std::string> Ring::SlotNames(std::uint64_t first, std::uint64_t count) const {
  std::vector<std::string> names;
  names.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) names.push_back(SlotName(first + i));
  return names;
}

std::string Ring::Describe(std::uint64_t number) const {
  return fmt::format("journal entry {} in {}", number, store_.Describe());
}

Failure Ring::Lost(std::uint64_t number) const {
  return Fail(ErrorCode::kMissing, Describe(number) +
                                       " is missing: the store has lost writes or was replaced; "
                                       "restore it, then restart this server");
}

Result<Ring::Content> Ring::Classify(std::uint64_t number, const std::string& tag) const {
  if (tag.empty()) {
    if (number > slots_) return Lost(number - slots_);
    return Content::kNotYet;
  }
  const auto held = SlotTag::Decode(SlotName(number), tag);
  if (!held) return Within(Describe(number), held.error());
  if (held->store_id != store_id_) return Lost(number);
  if (held->number > number) return Content::kLater;
  if (held->number == number) return Content::kEntry;
  if (held->number + slots_ != number) return Lost(number - slots_);
  return Content::kNotYet;
}

Result<std::vector<Ring::Content>> Ring::Inspect(std::uint64_t first, std::uint64_t count,
                                                 Deadline deadline) const {
  CB_ASSIGN(const auto tags, store_.ReadTags(SlotNames(first, count), deadline));
  std::vector<Content> contents;
  for (const std::string& tag : tags) {
    CB_ASSIGN(const Content content, Classify(first + contents.size(), tag));
    contents.push_back(content);
  }
  return contents;
}

Result<Ring::Horizon> Ring::Look(std::uint64_t known, Deadline deadline) const {
  // The known entry is read too, to notice a store that has gone back in time.
  std::uint64_t number = std::max<std::uint64_t>(known, 1);
  for (std::uint64_t count = 2;; count = std::min({count * 8, slots_, kTagsPerRequest})) {
    CB_ASSIGN(const auto contents, Inspect(number, count, deadline));
    for (const Content content : contents) {
      if (content == Content::kLater && number > known) return Horizon{.lapped = true};
      if (content == Content::kNotYet) {
        if (number <= known) return Lost(number);
        return Horizon{.last = number - 1};
      }
      ++number;
    }
  }
}

Result<Ring::Horizon> Ring::Survey(std::uint64_t known, Deadline deadline) const {
  std::uint64_t highest = known;
  for (std::uint64_t done = 0; done < slots_; done += kTagsPerRequest) {
    const std::uint64_t first = known + 1 + done;
    CB_ASSIGN(const auto contents,
              Inspect(first, std::min(slots_ - done, kTagsPerRequest), deadline));
    for (std::size_t i = 0; i < contents.size(); ++i) {
      if (contents[i] == Content::kLater) return Horizon{.lapped = true};
      if (contents[i] == Content::kEntry) highest = first + i;
    }
  }
  // A gap is either an entry written since, or a loss that Read will report.
  return Look(highest, deadline);
}

Result<Ring::Batch> Ring::Read(std::uint64_t first, std::uint64_t last, Deadline deadline) const {
  const auto names = SlotNames(first, std::min(last - first + 1, kEntriesPerRequest));
  CB_ASSIGN(const auto slots, store_.ReadSlots(names, deadline));
  Batch batch;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::uint64_t number = first + i;
    const std::optional<store::Slot>& slot = slots[i];
    if (!slot) return Lost(number);
    CB_ASSIGN(const Content content, Classify(number, slot->tag));
    if (content == Content::kLater) return Batch();
    if (content == Content::kNotYet) return Lost(number);
    // The tag is the body's address, which ties the two together.
    auto entry =
        format::UnsealRecord<JournalEntry>(format::Kind::kJournalEntry, slot->tag, slot->body);
    if (!entry) return Within(Describe(number), entry.error());
    batch.entries.push_back(std::move(*entry));
    batch.bytes += slot->body.size();
  }
  return batch;
}

Ring::Sealed Ring::Seal(const JournalEntry& entry) const {
  Sealed sealed{.number = entry.number};
  sealed.slot.tag = SlotTag{store_id_, entry.number}.Encode(SlotName(entry.number));
  sealed.slot.body = format::SealRecord(format::Kind::kJournalEntry, sealed.slot.tag, entry);
  return sealed;
}

Result<Ring::Outcome> Ring::Write(const Sealed& entry, bool sent_before, Deadline deadline) const {
  const std::string name = SlotName(entry.number);
  const std::string expected =
      entry.number > slots_ ? SlotTag{store_id_, entry.number - slots_}.Encode(name) : "";
  Result<bool> swapped = store_.SwapSlot(name, expected, entry.slot, deadline);
  // The same write again is harmless, and once it has an answer the first can no longer land.
  while (swapped.Is(ErrorCode::kUnknownOutcome) && !deadline.Expired()) {
    sent_before = true;
    std::this_thread::sleep_for(std::min(kPauseBeforeRepeat, deadline.Remaining()));
    swapped = store_.SwapSlot(name, expected, entry.slot, deadline);
  }
  if (swapped && *swapped) return Outcome::kWritten;
  if (swapped && !sent_before) return Outcome::kLost;
  Result<Outcome> outcome = swapped ? ReadOutcome(entry, deadline) : Fail(swapped.error());
  if (!outcome && sent_before) outcome.error().code = ErrorCode::kUnknownOutcome;
  return outcome;
}

Result<Ring::Outcome> Ring::ReadOutcome(const Sealed& entry, Deadline deadline) const {
  CB_ASSIGN(const auto slots, store_.ReadSlots(std::array{SlotName(entry.number)}, deadline));
  const std::optional<store::Slot>& slot = slots.front();
  if (!slot) return Lost(entry.number);
  CB_ASSIGN(const Content content, Classify(entry.number, slot->tag));
  if (content == Content::kLater) return Outcome::kLapped;
  if (content == Content::kNotYet) return Lost(entry.number);
  if (*slot == entry.slot) return Outcome::kWritten;
  // Only an intact rival proves a lost race.
  CB_TRY(format::Unseal(format::Kind::kJournalEntry, slot->tag, slot->body));
  return Outcome::kLost;
}

}  // namespace coldbase::db

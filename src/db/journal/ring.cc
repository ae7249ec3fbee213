#include "db/journal/ring.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::uint64_t kTagsPerRequest = 1024;
constexpr std::chrono::milliseconds kPauseBeforeRepeat(20);
constexpr std::size_t kDiscardedBodyBytes = 8;

// An envelope ends with its checksum, and is always longer than that.
bool IsDiscarded(const store::Slot& slot) { return slot.body.size() == kDiscardedBodyBytes; }
store::Slot Discarded(const store::Slot& slot) {
  return {slot.tag, slot.body.substr(slot.body.size() - kDiscardedBodyBytes)};
}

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

Failure Ring::MissingEntry(std::uint64_t number) const {
  return Fail(ErrorCode::kMissing, Describe(number) +
                                       " is missing: the store has lost writes or was replaced; "
                                       "restore it, then restart this server");
}

Result<Ring::Content> Ring::Classify(std::uint64_t number, const std::string& tag) const {
  if (tag.empty()) {
    if (number > slots_) return MissingEntry(number - slots_);
    return Content::kNotYet;
  }
  const auto held = SlotTag::Decode(SlotName(number), tag);
  if (!held) return WithContext(Describe(number), held.error());
  if (held->store_id != store_id_) return MissingEntry(number);
  if (held->number > number) return Content::kLater;
  if (held->number == number) return Content::kEntry;
  if (held->number + slots_ != number) return MissingEntry(number - slots_);
  return Content::kNotYet;
}

Result<std::vector<Ring::Content>> Ring::ClassifySlots(std::uint64_t first, std::uint64_t count,
                                                       Deadline deadline) const {
  CB_ASSIGN(const auto tags, store_.ReadTags(SlotNames(first, count), deadline));
  std::vector<Content> contents;
  for (const std::string& tag : tags) {
    CB_ASSIGN(const Content content, Classify(first + contents.size(), tag));
    contents.push_back(content);
  }
  return contents;
}

Result<std::optional<std::uint64_t>> Ring::FindLast(std::uint64_t known, Deadline deadline) const {
  // The known entry is read too, to notice a store that has gone back in time.
  std::uint64_t number = std::max<std::uint64_t>(known, 1);
  for (std::uint64_t count = 2;; count = std::min({count * 8, slots_, kTagsPerRequest})) {
    CB_ASSIGN(const auto contents, ClassifySlots(number, count, deadline));
    for (const Content content : contents) {
      if (content == Content::kLater && number > known) return std::nullopt;
      if (content == Content::kNotYet) {
        if (number <= known) return MissingEntry(number);
        return number - 1;
      }
      ++number;
    }
  }
}

Result<std::optional<std::uint64_t>> Ring::FindLastCheckingAllSlots(std::uint64_t known,
                                                                    Deadline deadline) const {
  std::uint64_t highest = known;
  for (std::uint64_t done = 0; done < slots_; done += kTagsPerRequest) {
    const std::uint64_t first = known + 1 + done;
    CB_ASSIGN(const auto contents,
              ClassifySlots(first, std::min(slots_ - done, kTagsPerRequest), deadline));
    for (std::size_t i = 0; i < contents.size(); ++i) {
      if (contents[i] == Content::kLater) return std::nullopt;
      if (contents[i] == Content::kEntry) highest = first + i;
    }
  }
  // An empty slot before `highest` has either been written since its tag was read, or been lost.
  // Read reports the loss.
  return FindLast(highest, deadline);
}

Result<std::vector<store::Slot>> Ring::ReadSlots(std::uint64_t first, std::uint64_t last,
                                                 Deadline deadline) const {
  const auto names = SlotNames(first, std::min(last - first + 1, kEntriesPerRead));
  CB_ASSIGN(auto stored, store_.ReadSlots(names, deadline));
  std::vector<store::Slot> slots;
  for (std::optional<store::Slot>& slot : stored) {
    const std::uint64_t number = first + slots.size();
    if (!slot) return MissingEntry(number);
    CB_ASSIGN(const Content content, Classify(number, slot->tag));
    if (content == Content::kLater) return std::vector<store::Slot>();
    if (content == Content::kNotYet) return MissingEntry(number);
    if (IsDiscarded(*slot)) return std::vector<store::Slot>();
    slots.push_back(std::move(*slot));
  }
  return slots;
}

Result<Ring::Batch> Ring::Read(std::uint64_t first, std::uint64_t last, Deadline deadline) const {
  CB_ASSIGN(const auto slots, ReadSlots(first, last, deadline));
  Batch batch;
  for (const store::Slot& slot : slots) {
    // The tag is the address of the body, so a body under another tag fails its checksum.
    auto entry =
        format::UnsealRecord<JournalEntry>(format::Kind::kJournalEntry, slot.tag, slot.body);
    if (!entry) return WithContext(Describe(first + batch.entries.size()), entry.error());
    batch.entries.push_back(std::move(*entry));
    batch.bytes += slot.body.size();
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
  // A write that got no answer may still land. Repeating it is harmless, and once a repeat has been
  // answered the slot has changed, so the condition of the earlier write can no longer hold.
  while (swapped.Is(ErrorCode::kUnknownOutcome) && !deadline.Expired()) {
    sent_before = true;
    std::this_thread::sleep_for(std::min(kPauseBeforeRepeat, deadline.Remaining()));
    swapped = store_.SwapSlot(name, expected, entry.slot, deadline);
  }
  if (swapped && *swapped) return Outcome::kWritten;
  if (swapped && !sent_before) return Outcome::kLostRace;
  Result<Outcome> outcome = swapped ? ReadOutcome(entry, deadline) : Fail(swapped.error());
  if (!outcome && sent_before) outcome.error().code = ErrorCode::kUnknownOutcome;
  return outcome;
}

Result<Ring::Outcome> Ring::ReadOutcome(const Sealed& entry, Deadline deadline) const {
  CB_ASSIGN(const auto slots, store_.ReadSlots(std::array{SlotName(entry.number)}, deadline));
  const std::optional<store::Slot>& slot = slots.front();
  if (!slot) return MissingEntry(entry.number);
  CB_ASSIGN(const Content content, Classify(entry.number, slot->tag));
  if (content == Content::kLater) return Outcome::kOverwritten;
  if (content == Content::kNotYet) return MissingEntry(entry.number);
  if (*slot == entry.slot || *slot == Discarded(entry.slot)) return Outcome::kWritten;
  if (IsDiscarded(*slot)) return Outcome::kOverwritten;
  // A damaged body may be that of the caller's own entry. Only an intact one proves a lost race.
  CB_TRY(format::Unseal(format::Kind::kJournalEntry, slot->tag, slot->body));
  return Outcome::kLostRace;
}

Result<std::vector<Ring::Sealed>> Ring::ReadLarge(std::uint64_t first, std::uint64_t last,
                                                  std::size_t bytes, Deadline deadline) const {
  CB_ASSIGN(auto slots, store_.ReadSlots(SlotNames(first, last - first + 1), deadline));
  std::vector<Sealed> large;
  for (std::uint64_t number = first; number <= last; ++number) {
    std::optional<store::Slot>& slot = slots[number - first];
    if (slot && slot->body.size() > std::max(bytes, kDiscardedBodyBytes) &&
        Classify(number, slot->tag) == Content::kEntry) {
      large.push_back({number, std::move(*slot)});
    }
  }
  return large;
}

Status Ring::Discard(const Sealed& entry, Deadline deadline) const {
  const auto swapped =
      store_.SwapSlot(SlotName(entry.number), entry.slot.tag, Discarded(entry.slot), deadline);
  // The store is correct whether or not the write landed, so an unknown outcome is a plain failure.
  return swapped ? Status() : Fail(AsDefiniteFailure(swapped.error()));
}

}  // namespace coldbase::db

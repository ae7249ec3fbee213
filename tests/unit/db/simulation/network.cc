#include "db/simulation/network.h"

#include <algorithm>

namespace coldbase::db::simulation {
namespace {

constexpr Time kMaxTravel = std::chrono::milliseconds(1);

bool Swap(Stage& stage, Referee& referee, const std::string& name, const std::string& expected_tag,
          const store::Slot& slot, bool late) {
  const Scheduler::Unpreempted unpreempted(stage.scheduler);
  if (name.starts_with("lease") || !stage.refereed) {
    return *stage.store.SwapSlot(name, expected_tag, slot, Deadline::After(kTimeout));
  }
  const bool root = name == "root";
  const auto found = stage.store.slots.find(name);
  const bool occupied = found != stage.store.slots.end();
  if ((occupied ? found->second.tag : "") == expected_tag) {
    stage.store.slots[name] = slot;
    if (slot.tag == expected_tag) {
      referee.EntryDiscarded(name, slot);
      return true;
    }
    if (late) stage.Note(root ? Situation("late root landed") : Situation("late entry landed"));
    root ? referee.RootLanded() : referee.EntryLanded(slot);
    return true;
  }
  if (slot.tag == expected_tag) return false;
  if (late) {
    stage.Note(root ? Situation("late root turned away") : Situation("late entry turned away"));
  } else if (root) {
    stage.Note("race for the root lost");
  } else if (occupied && found->second != slot) {
    const bool lapped = found->second.tag != slot.tag;
    stage.Note(lapped ? Situation("writer lapped") : Situation("race for an entry lost"));
  }
  return false;
}

}  // namespace

void Pause(Stage& stage, Machine& machine, Time time) {
  machine.paused_until = std::max(machine.paused_until, stage.scheduler.now() + time);
  stage.Note("pause");
}

void Kill(Stage& stage, Machine& machine) {
  if (std::exchange(machine.killed, true)) return;
  stage.scheduler.WakeAll(&machine);
  stage.Note("kill");
}

void Network::Travel() {
  if (!stage_.calm() && stage_.dice.OneIn(stage_.stall_odds)) {
    stage_.dice.OneIn(4) ? Kill(stage_, machine_)
                         : Pause(stage_, machine_, stage_.dice.AnyScale(kMaxFault));
  }
  stage_.scheduler.Sleep(stage_.dice.UpTo(kMaxTravel));
}

void Network::CheckMayWrite() const {
  referee_.Require(!machine_.forbidden_to_write, "a server wrote to a store that it does not own");
}

Status Network::Send(Deadline deadline) {
  if (machine_.killed || deadline.Expired()) return GiveUp(ErrorCode::kUnreachable, deadline);
  if (stage_.scheduler.now() < machine_.cut_off_until ||
      (!stage_.calm() && stage_.dice.OneIn(stage_.refusal_odds))) {
    stage_.Note("outage");
    return GiveUp(ErrorCode::kUnreachable, deadline);
  }
  Travel();
  return {};
}

Failure Network::GiveUp(ErrorCode code, Deadline deadline) {
  const bool waits = !machine_.killed && stage_.dice.OneIn(2);
  stage_.scheduler.Sleep(kMaxTravel + (waits ? Time(deadline.Remaining()) : Time()));
  return Fail(code, "no answer");
}

template <typename Value>
Result<std::vector<std::optional<Value>>> Network::Read(const std::map<std::string, Value>& from,
                                                        std::span<const std::string> keys,
                                                        Deadline deadline) {
  CB_TRY(Send(deadline));
  std::vector<std::optional<Value>> values(keys.size());
  const bool torn = !stage_.calm() && stage_.dice.OneIn(8);
  const std::uint64_t first = stage_.dice.Below(keys.size() + 1);
  for (std::size_t done = 0; done < keys.size(); ++done) {
    const std::size_t i = (first + done) % keys.size();
    if (const auto found = from.find(keys[i]); found != from.end()) values[i] = found->second;
    if (torn) Travel();
  }
  Travel();
  return values;
}

Result<bool> Network::Write(const std::vector<Part>& parts, Deadline deadline) {
  CB_TRY(Send(deadline));
  Dice& dice = stage_.dice;
  if (!machine_.killed && (stage_.calm() || !dice.OneIn(stage_.silence_odds))) {
    bool answer = false;
    for (const Part& part : parts) answer = part(false);
    Travel();
    return answer;
  }
  const Time gives_up_in = dice.OneIn(2) ? Time(deadline.Remaining()) : Time();
  for (const Part& part : parts) {
    const std::uint64_t fate = dice.Below(8);
    if (fate < 3) {
      if (part(false)) stage_.Note("lost reply");
    } else if (fate < 7) {
      const Time delay = gives_up_in + kMaxTravel + dice.AnyScale(2 * kMaxFault);
      stage_.scheduler.Spawn(stage_.outside, [&scheduler = stage_.scheduler, part, delay] {
        scheduler.Sleep(delay);
        part(true);
      });
    }
  }
  if (dice.OneIn(3)) machine_.cut_off_until = stage_.scheduler.now() + dice.AnyScale(kMaxFault);
  stage_.scheduler.Sleep(gives_up_in);
  return Fail(ErrorCode::kUnknownOutcome, "no answer");
}

Status Network::PutBlocks(std::span<const store::Block> blocks, Deadline deadline) {
  CheckMayWrite();
  std::vector<Part> parts;
  for (const store::Block& block : blocks) {
    parts.emplace_back([&stage = stage_, &referee = referee_, block](bool late) {
      if (stage.store.blocks.emplace(block.key, block.bytes).first->second != block.bytes) {
        stage.scheduler.Abort("a block was given a second value");
      }
      if (late) stage.Note("late block");
      if (late && referee.IsForgotten(block.key)) stage.Note("late block of a forgotten run");
      return true;
    });
  }
  CB_TRY(Write(parts, deadline));
  return {};
}

Status Network::DeleteBlocks(std::span<const std::string> keys, Deadline deadline) {
  CheckMayWrite();
  std::vector<Part> parts;
  for (const std::string& key : keys) {
    parts.emplace_back([&stage = stage_, &referee = referee_, key](bool late) {
      if (stage.refereed) referee.CheckDeletion(key);
      const bool deleted = stage.store.blocks.erase(key) != 0;
      if (deleted && referee.IsOrphan(key)) stage.Note("orphan deleted");
      if (late && deleted) stage.Note("late delete");
      return deleted;
    });
  }
  CB_TRY(Write(parts, deadline));
  return {};
}

Result<bool> Network::SwapSlot(std::string_view name, std::string_view expected_tag,
                               const store::Slot& slot, Deadline deadline) {
  // A server finds out that it has lost its lease by a write of it that fails.
  const auto lease = stage_.store.slots.find(std::string(name));
  const std::string tag_now = lease == stage_.store.slots.end() ? "" : lease->second.tag;
  // In an older store it may take a lease that it never had, which harms nobody.
  if (!name.starts_with("lease") || (tag_now == expected_tag && stage_.refereed)) CheckMayWrite();
  return Write({[&stage = stage_, &referee = referee_, name = std::string(name),
                 tag = std::string(expected_tag),
                 slot](bool late) { return Swap(stage, referee, name, tag, slot, late); }},
               deadline);
}

Result<std::vector<std::optional<std::string>>> Network::GetBlocks(
    std::span<const std::string> keys, Deadline deadline) {
  return Read(stage_.store.blocks, keys, deadline);
}

Result<std::vector<std::string>> Network::ListBlocks(std::string_view start, std::size_t limit,
                                                     Deadline deadline) {
  CB_TRY(Send(deadline));
  auto keys = stage_.store.ListBlocks(start, limit, deadline);
  Travel();
  return keys;
}

Result<std::vector<std::optional<store::Slot>>> Network::ReadSlots(
    std::span<const std::string> names, Deadline deadline) {
  return Read(stage_.store.slots, names, deadline);
}

Result<std::vector<std::string>> Network::ReadTags(std::span<const std::string> names,
                                                   Deadline deadline) {
  CB_ASSIGN(const auto slots, ReadSlots(names, deadline));
  std::vector<std::string> tags;
  tags.reserve(slots.size());
  for (const auto& slot : slots) tags.push_back(slot ? slot->tag : "");
  return tags;
}

}  // namespace coldbase::db::simulation

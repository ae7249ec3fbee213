#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "db/simulation/referee.h"
#include "db/simulation/stage.h"
#include "store/store.h"

namespace coldbase::db::simulation {

// One server's way to the store. It does all that the contract of Store allows: requests take time
// and fail, their parts happen in any order, and an unanswered write lands at once, later or never.
class Network final : public store::Store {
 public:
  Network(Stage& stage, Referee& referee, Machine& machine)
      : stage_(stage), referee_(referee), machine_(machine) {}

  std::string Describe() const override { return "the simulated store"; }
  Status Prepare(Deadline deadline) override { return Send(deadline); }

  Status PutBlocks(std::span<const store::Block> blocks, Deadline deadline) override;
  Result<std::vector<std::optional<std::string>>> GetBlocks(std::span<const std::string> keys,
                                                            Deadline deadline) override;
  Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                              Deadline deadline) override;
  Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) override;
  Result<std::vector<std::optional<store::Slot>>> ReadSlots(std::span<const std::string> names,
                                                            Deadline deadline) override;
  Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                            Deadline deadline) override;
  Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag,
                        const store::Slot& slot, Deadline deadline) override;

 private:
  // One atomic part of a write, which may outlive this object. Says whether it took effect.
  using Part = std::function<bool(bool late)>;

  void Travel();
  void CheckMayWrite() const;
  Status Send(Deadline deadline);
  Failure GiveUp(ErrorCode code, Deadline deadline);
  template <typename Value>
  Result<std::vector<std::optional<Value>>> Read(const std::map<std::string, Value>& from,
                                                 std::span<const std::string> keys,
                                                 Deadline deadline);
  // What the last part said.
  Result<bool> Write(const std::vector<Part>& parts, Deadline deadline);

  Stage& stage_;
  Referee& referee_;
  Machine& machine_;
};

// Each acts on the machine at once.
void Pause(Stage& stage, Machine& machine, Time time);
void Kill(Stage& stage, Machine& machine);

}  // namespace coldbase::db::simulation

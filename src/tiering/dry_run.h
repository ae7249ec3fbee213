// A silent dry run of a rotation, by which `status` and `doctor` learn whether the next run would
// work.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// An observer that counts the steps and keeps the last error.
class DryRun final : public Observer {
 public:
  // Returns the number of steps that are due, or the reason why the rotation would fail. `servers`
  // must have been opened with this observer, and without `execute`.
  Result<int> Plan(Servers& servers, const TablePolicy& policy);

  void Begin(const std::string& /*table*/) override {}
  void StepDone(const Step& /*step*/) override { ++steps_; }
  void Note(const std::string& /*text*/) override {}
  void Failed(const Error& error) override { status_ = Fail(error); }
  void Progress(std::string_view /*work*/, std::uint64_t /*rows*/,
                std::uint64_t /*total*/) override {}

 private:
  int steps_ = 0;
  Status status_;
};

}  // namespace coldbase::tiering

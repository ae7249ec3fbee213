#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tiering/plan/policy.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Plans a rotation without executing it, to learn whether it could run.
class Rehearsal final : public Observer {
 public:
  // The number of steps that are due, or why the rotation would fail. `site` must have been opened
  // with this observer, and not to execute.
  Result<int> Plan(Site& site, const TablePolicy& policy);

  void Begin(const std::string& /*table*/) override {}
  void Did(const Step& /*step*/) override { ++steps_; }
  void Note(const std::string& /*text*/) override {}
  void Failed(const Error& error) override { status_ = Fail(error); }
  void Progress(std::string_view /*work*/, std::uint64_t /*rows*/,
                std::uint64_t /*total*/) override {}

 private:
  int steps_ = 0;
  Status status_;
};

}  // namespace coldbase::tiering

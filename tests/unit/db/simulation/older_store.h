#pragma once

#include <list>

#include "db/simulation/server.h"

namespace coldbase::db::simulation {

// The journal table at some moment, as an HBase snapshot keeps it, with the blocks of that moment.
class OlderStore {
 public:
  OlderStore(Stage& stage, const Referee& referee);

  // Puts it back, beside the later blocks, under servers that have all seen the last entry. None
  // may read or change it until one accepts it, and that one must keep the later blocks. The
  // referee does not follow this, so it comes last.
  void PutBack(std::list<Server>& servers) const;

 private:
  void ExpectRefusal(Server& server) const;
  void Accept(Server& server, const std::map<std::string, std::string>& later_blocks) const;

  Stage& stage_;
  const std::uint64_t last_entry_;
  const std::map<std::string, store::Slot> slots_;
  const std::map<std::string, std::string> blocks_;
};

}  // namespace coldbase::db::simulation

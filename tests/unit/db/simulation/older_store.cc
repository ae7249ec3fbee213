#include "db/simulation/older_store.h"

#include <algorithm>

#include "support/result_matchers.h"

namespace coldbase::db::simulation {

OlderStore::OlderStore(Stage& stage, const Referee& referee)
    : stage_(stage),
      last_entry_(referee.last_entry()),
      slots_(stage.store.slots),
      blocks_(stage.store.blocks) {}

void OlderStore::PutBack(std::list<Server>& servers) const {
  if (!slots_.contains("root") || servers.front().referee().last_entry() == last_entry_) return;
  for (Server& server : servers) {
    stage_.scheduler.MoveTo(server.machine());
    if (stage_.dice.OneIn(2)) continue;
    server.machine().killed = stage_.dice.OneIn(2);
    server.Stop();
  }
  // The table is away while it is restored.
  stage_.scheduler.Sleep(kIdentityLease);
  const auto later_blocks = stage_.store.blocks;
  stage_.store.slots = slots_;
  stage_.store.blocks.insert(blocks_.begin(), blocks_.end());
  stage_.refereed = false;
  for (Server& server : servers) ExpectRefusal(server);
  Accept(servers.front(), later_blocks);
}

void OlderStore::ExpectRefusal(Server& server) const {
  stage_.scheduler.MoveTo(server.machine());
  stage_.Note(server.running() ? Situation("store put back under a running server")
                               : Situation("store put back under a stopped server"));
  server.machine().forbidden_to_write = true;
  if (!server.running()) server.Start();
  Database& database = server.database();
  const Referee& referee = server.referee();
  // The write comes first, since a read would give the store away.
  referee.Require(!database.ddl().CreateBareTable("later", ItemTable(), 0, false),
                  "an older store was written to");
  referee.Require(!database.Sync(), "an older store was read");
  static_cast<void>(database.RunMaintenance());
  server.machine().killed = true;
  server.Stop();
}

void OlderStore::Accept(Server& server,
                        const std::map<std::string, std::string>& later_blocks) const {
  const Referee& referee = server.referee();
  stage_.scheduler.MoveTo(server.machine());
  server.machine().forbidden_to_write = false;
  server.settings().orphan_retention_ms = Settings().orphan_retention_ms.load();
  server.Start();
  Database& database = server.database();
  Must(database.TakeOver());
  const Snapshot accepted = database.Current();
  referee.CheckCatalog({.entry = last_entry_}, *accepted);
  stage_.Note("older store accepted");

  const std::vector<RunId> explained = accepted->NeededRuns();
  for (int round = 0; round < 3; ++round) {
    while (Must(database.RunMaintenance())) {
    }
    Must(database.garbage_collector().Sweep());
    stage_.scheduler.Sleep(4 * kMaxFault);
  }
  for (const auto& [key, bytes] : later_blocks) {
    const BlockAddress address = BlockAddress::FromChunkKey(key).value();
    if (blocks_.contains(key) || std::ranges::binary_search(explained, address.owner)) continue;
    referee.Require(stage_.store.blocks.contains(key), "a block of the later store was deleted");
    stage_.Note("blocks of the later store kept");
  }
}

}  // namespace coldbase::db::simulation

#include "db/simulation/clone.h"

namespace coldbase::db::simulation {

Clone::Clone(Server& original, Kind kind)
    : server_(original.stage(), original.referee(), original.machine().name + "-clone"),
      kind_(kind) {
  Dice& dice = server_.stage().dice;
  Machine& machine = server_.machine();
  machine.files = original.machine().files;
  machine.unsynced_files = original.machine().unsynced_files;
  machine.inode = kind == Kind::kCopy ? dice.Any() : original.machine().inode;
  machine.boot = dice.Any();
  machine.forbidden_to_write = true;
  server_.settings().drop_retention_ms = original.settings().drop_retention_ms.load();
}

void Clone::Run() {
  Stage& stage = server_.stage();
  Referee& referee = server_.referee();
  stage.scheduler.MoveTo(server_.machine());
  server_.Start();
  Database& database = server_.database();
  const auto expect_refusal = [&](const Status& status) {
    referee.Require(!status, "a clone was told that its change was made");
    if (!status.Is(ErrorCode::kReadOnly)) return referee.Excuse(status.error());
    stage.Note(kind_ == Kind::kCopy ? Situation("copy refused a write")
                                    : Situation("snapshot refused a write"));
  };
  for (int round = 0; round < 3; ++round) {
    const std::uint64_t landed = referee.last_entry();
    const Result<Snapshot> state = database.Sync();
    if (!state) {
      referee.Excuse(state.error());
      continue;
    }
    referee.CheckCatalog({.entry = landed}, **state);
    if (kind_ == Kind::kCopy) stage.Note("copy read");
    // Crash recovery queues drops without asking the store.
    database.ddl().QueueDrop("a", "");
    expect_refusal(database.ddl().CreateBareTable("the clone's", ItemTable(), 0, false));
    static_cast<void>(database.ddl().DropTable("b", OutagePolicy::kFail));
    static_cast<void>(database.RunMaintenance());
    static_cast<void>(database.garbage_collector().Sweep());
    stage.scheduler.Sleep(stage.dice.UpTo(kLease));
  }
  server_.Stop();
}

}  // namespace coldbase::db::simulation

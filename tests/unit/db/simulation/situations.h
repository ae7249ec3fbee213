// What the simulation is there to bring about. Each is counted where it is seen to happen.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace coldbase::db::simulation {

inline constexpr auto kSituations = std::to_array<std::string_view>({
    "acknowledged commit",
    "refused commit",
    "unknown outcome that landed",
    "unknown outcome that never landed",
    "entry shared by commits",
    "snapshot checked",
    "snapshot too old",
    "conflict between servers",
    "duplicate key",
    "AUTO_INCREMENT passed between servers",
    "outage",
    "lost reply",
    "late entry landed",
    "late entry turned away",
    "late root landed",
    "late root turned away",
    "late block",
    "late block of a forgotten run",
    "late delete",
    "race for an entry lost",
    "race for the root lost",
    "reader lapped",
    "writer lapped",
    "kill",
    "clean stop",
    "pause",
    "checkpoint image",
    "checkpoint batch",
    "entry discarded",
    "layers replaced",
    "load committed",
    "reservation abandoned by another server",
    "loader refused for a lost reservation",
    "prepared and committed",
    "prepared and rolled back",
    "prepared and recovered",
    "outcome kept on the local disk",
    "create",
    "rename",
    "truncate",
    "drop",
    "rename or drop queued",
    "DDL lock taken",
    "DDL lock released after a restart",
    "kept out by a DDL lock",
    "kept drop expired",
    "kept drop brought back",
    "power cut",
    "takeover after a move",
    "copy read",
    "copy refused a write",
    "snapshot refused a write",
    "snapshot gave way to its running original",
    "read under the read lease",
    "read lease revoked",
    "read lease waited out",
    "clock leapt",
    "orphan deleted",
    "store put back under a running server",
    "store put back under a stopped server",
    "older store accepted",
    "blocks of the later store kept",
});

// A misspelt name does not compile.
struct Situation {
  consteval Situation(const char* name) {
    while (kSituations.at(index) != name) ++index;
  }

  std::size_t index = 0;
};

using ColumnTotal = std::array<std::uint64_t, kSituations.size()>;

}  // namespace coldbase::db::simulation

// The parsed command line.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "admin/copy.h"
#include "admin/namespaces.h"
#include "admin/release.h"
#include "admin/show.h"
#include "admin/undrop.h"
#include "cells/map/map.h"
#include "gateway/options.h"
#include "tiering/page.h"
#include "tiering/plan/policy.h"
#include "tiering/restore.h"
#include "tiering/servers/servers.h"

namespace coldbase::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;

enum class Command : std::uint8_t {
  kTier,
  kUntier,
  kRotate,
  kArchive,
  kRestore,
  kRelease,
  kTakeover,
  kReinstate,
  kRelink,
  kVerify,
  kPage,
  kStatus,
  kDoctor,
  kInit,
  kSetUpHistory,
  kCheckHistory,
  kMap,
  kListNamespaces,
  kDescribeNamespace,
  kChangeNamespace,
  kGateway,
  kCopyStore,
  kListStore,
  kShowTable,
  kReleaseServer,
  kUpgradeStore,
  kUndrop
};

// For the commands that talk to HBase itself.
struct HBaseFlags {
  std::string uri;  // Empty for any other command.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  cells::MapRequest map;
  admin::NamespaceChange space;
  gateway::Options gateway;
};

// For the commands that work on a store itself.
struct StoreFlags {
  admin::CopyRequest copy;  // The other store commands keep their one store in `copy`'s source.
  admin::ShowRequest show;
  admin::ReleaseRequest release;
  admin::UndropRequest undrop;
};

struct Flags {
  Command command = Command::kStatus;
  tiering::ServerOptions servers;
  bool json = false;
  bool prometheus = false;
  bool accept = false;
  bool as_copy = false;
  std::string config;
  std::optional<std::string> replication_defaults_file;
  std::vector<sql::TableName> tables;
  std::optional<sql::TableName> from_table;
  std::vector<std::string> databases;
  tiering::Selection selection;
  tiering::ColdDesign cold;
  std::vector<tiering::ColdValue> cold_values;
  std::string time_column;
  std::optional<tiering::TimeUnit> time_unit;
  tiering::PageRequest page;
  HBaseFlags hbase;
  StoreFlags store;
};

// Returns the flags, or the exit status if help or a usage error has been printed. Overwrites a
// password in `argv`, so that `ps` does not show it.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace coldbase::cli

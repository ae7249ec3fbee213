#include "cli/hbase_flags.h"

#include "cells/map/sql_names.h"
#include "cli/flag_helpers.h"
#include "hbase/names.h"
#include "hbase/uri.h"

namespace coldbase::cli {
namespace {

using ChangeKind = admin::NamespaceChange::Kind;

constexpr std::size_t kMaxSampleRows = 1'000'000'000;

CLI::App& AddHBaseCommand(CLI::App& parent, Flags& flags, Command command, const char* name,
                          const char* help) {
  CLI::App& app = AddSubcommand(parent, flags, command, name, help);
  HBaseFlags& cluster = flags.hbase;
  Add(app, "--hbase-uri", "URI", "The cluster, as in the server's hbase_uri",
      [&cluster](const std::string& uri) {
        OrThrow("--hbase-uri", hbase::ParseUri(uri));
        cluster.uri = uri;
      })
      ->required()
      ->group(kConnection);
  AddTimeout(app, [&cluster](std::chrono::milliseconds timeout) { cluster.timeout = timeout; });
  app.add_flag("--json", flags.json, "Print JSON");
  return app;
}

void AddNamespaceName(CLI::App& app, std::string& target) {
  Add(app, "namespace", "NAME", "The namespace", [&target](const std::string& name) {
    const Status legal = hbase::CheckNamespaceName(name);
    if (!legal) throw CLI::ValidationError("namespace", legal.error().message);
    target = name;
  })->required();
}

CLI::App& AddNamespaceChange(CLI::App& parent, Flags& flags, ChangeKind kind, const char* name,
                             const char* help) {
  CLI::App& app = AddHBaseCommand(parent, flags, Command::kChangeNamespace, name, help);
  admin::NamespaceChange& change = flags.hbase.space;
  AddNamespaceName(app, change.name);
  AddExecute(app, flags);
  app.callback([&change, kind] {
    change.kind = kind;
    if (kind == ChangeKind::kAlter && change.set.empty() && change.unset.empty())
      throw CLI::RequiredError("--set or --unset");
    for (const std::string& key : change.unset) {
      if (change.set.contains(key))
        throw CLI::ValidationError("--unset", "--set has the same key; give it to only one");
    }
  });
  if (kind == ChangeKind::kDrop) return app;
  app.add_option_function<std::vector<std::string>>(
         "--set",
         [&change](const std::vector<std::string>& properties) {
           for (const std::string& property : properties) {
             const auto [key, value] = OrThrow("--set", admin::ParseProperty(property));
             change.set[key] = value;
           }
         },
         "A property, such as hbase.namespace.quota.maxtables=10; repeat for more")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  return app;
}

void AddNamespace(CLI::App& parent, Flags& flags) {
  CLI::App& app = *parent.add_subcommand("namespace", "Show and change HBase's namespaces");
  app.require_subcommand(1);
  AddHBaseCommand(app, flags, Command::kListNamespaces, "list", "Show their names");
  AddNamespaceName(AddHBaseCommand(app, flags, Command::kDescribeNamespace, "describe",
                                   "Show one's properties and tables"),
                   flags.hbase.space.name);
  AddNamespaceChange(app, flags, ChangeKind::kCreate, "create", "Make one");
  AddNamespaceChange(app, flags, ChangeKind::kAlter, "alter", "Change one's properties")
      .add_option("--unset", flags.hbase.space.unset, "A property to remove; repeat for more")
      ->type_name("KEY")
      ->allow_extra_args(false);
  AddNamespaceChange(app, flags, ChangeKind::kDrop, "drop", "Remove one that has no tables");
}

void AddGatewayTls(CLI::App& app, gateway::TlsOptions& tls) {
  const auto file = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)
        ->check(CLI::ExistingFile.description(""))
        ->type_name("FILE")
        ->group("TLS");
  };
  CLI::Option* certificate = file("--tls-cert", tls.certificate, "The gateway's certificate");
  certificate->needs(file("--tls-key", tls.key, "Its key")->needs(certificate));
  file("--tls-client-ca", tls.client_authorities, "Admit only clients that these have certified")
      ->needs(certificate);
}

void AddGatewayLimits(CLI::App& app, gateway::Options& options) {
  const auto limit = [&](const char* name, auto& target, std::size_t most, const char* help) {
    return app.add_option(name, target, help)
        ->check(CLI::Range(std::size_t{1}, most).description(""))
        ->type_name("N")
        ->group("Limits");
  };
  const auto time = [&](const char* name, std::chrono::seconds& target, const char* help) {
    limit(name, target, 10'000'000, help)->default_str(std::to_string(target.count()));
  };
  limit("--threads", options.threads, 1024, "Calls that run at once")->capture_default_str();
  limit("--max-connections", options.max_connections, 1'000'000, "Clients at once")
      ->capture_default_str();
  limit("--max-message", options.max_message_bytes, 64 << 20, "Bytes in a request, up to 64 MiB")
      ->capture_default_str();
  limit("--max-scanners", options.max_scanners, 100'000, "Open scanners of all clients")
      ->capture_default_str();
  time("--idle-timeout", options.idle_timeout, "Seconds until a silent client is hung up on");
  time("--scanner-timeout", options.scanner_timeout, "Seconds until an unused scanner is closed");
}

void AddGateway(CLI::App& parent, Flags& flags) {
  CLI::App& app = AddHBaseCommand(parent, flags, Command::kGateway, "gateway",
                                  "Serve HBase's Thrift interface, for Hue and happybase");
  gateway::Options& options = flags.hbase.gateway;
  app.add_option("--bind", options.address, "The IP address to listen on")
      ->type_name("ADDRESS")
      ->capture_default_str();
  app.add_option("--port", options.port, "Its port, or 0 for any free one")
      ->type_name("N")
      ->capture_default_str();
  app.add_flag("--read-only", options.read_only, "Refuse every change");
  app.add_option("--expose-table", options.exposed_tables,
                 "Let clients read this CELLS table; * matches any text. Repeatable")
      ->type_name("NAMESPACE:TABLE");
  AddGatewayTls(app, options.tls);
  AddGatewayLimits(app, options);
}

void AddMap(CLI::App& parent, Flags& flags) {
  CLI::App& app = AddHBaseCommand(parent, flags, Command::kMap, "map",
                                  "Sample an HBase table, and print a CREATE TABLE for it");
  cells::MapRequest& request = flags.hbase.map;
  Add(app, "table", "[NAMESPACE:]TABLE", "The HBase table", [&request](const std::string& name) {
    request.table = OrThrow("table", hbase::ParseTableName(name));
  })->required();
  app.add_option("--sample", request.sample_rows, "Rows to read")
      ->check(CLI::Range(std::size_t{1}, kMaxSampleRows))
      ->capture_default_str();
  Add(app, "--name", "[DB.]TABLE", "The SQL table, if its name is to differ",
      [&request](const std::string& name) {
        request.name = OrThrow("--name", cells::ParseSqlName(name));
      });
}

}  // namespace

void AddHBaseCommands(CLI::App& app, Flags& flags) {
  AddMap(app, flags);
  AddNamespace(app, flags);
  AddGateway(app, flags);
}

}  // namespace coldbase::cli

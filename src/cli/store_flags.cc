#include "cli/store_flags.h"

#include <charconv>

#include "cli/flag_helpers.h"
#include "hbase/uri.h"

namespace coldbase::cli {
namespace {

void AddPlace(CLI::App& app, const std::string& flag, const char* help, admin::Address& address) {
  Add(app, flag, "URI|FILE", help, [flag, &address](const std::string& place) {
    address.place = place;
    if (place.empty()) throw CLI::ValidationError(flag, "it is empty");
    if (address.in_hbase()) OrThrow(flag, hbase::ParseUri(place));
  })->required();
}

CLI::App& AddStoreCommand(CLI::App& parent, Flags& flags, Command command, const char* name,
                          const char* help) {
  CLI::App& app = AddSubcommand(parent, flags, command, name, help);
  admin::CopyRequest& copy = flags.store.copy;
  if (command != Command::kCopyStore)
    AddPlace(app, "--store", "An HBase cluster, or an embedded store's file", copy.from);
  Add(app, "--namespace", "NAME", "The HBase namespace, as in hbase_namespace",
      [&copy](const std::string& space) { copy.from.space = copy.to.space = space; })
      ->default_str(copy.from.space);
  AddTimeout(app, [&copy](std::chrono::milliseconds timeout) {
    copy.from.timeout = copy.to.timeout = timeout;
  });
  app.add_flag("--json", flags.json, "Print JSON");
  return app;
}

void AddCopy(CLI::App& store, Flags& flags) {
  CLI::App& app =
      AddStoreCommand(store, flags, Command::kCopyStore, "copy",
                      "Copy tables as they were at one instant: a backup, or a restore");
  admin::CopyRequest& copy = flags.store.copy;
  AddPlace(app, "--from", "An HBase cluster, or an embedded store's file", copy.from);
  AddPlace(app, "--to", "The same; it is made if it is not there", copy.to);
  app.add_option("--from-namespace", copy.from.space, "The source's namespace")
      ->type_name("NAME")
      ->excludes("--namespace");
  app.add_option("--to-namespace", copy.to.space, "The target's namespace")
      ->type_name("NAME")
      ->excludes("--namespace");
  app.add_option("--table", copy.tables, "Only this table, with * for any text; repeat for more")
      ->type_name("DB.TABLE")
      ->allow_extra_args(false);
  AddExecute(app, flags);
}

void AddShow(CLI::App& store, Flags& flags) {
  CLI::App& app = AddStoreCommand(store, flags, Command::kShowTable, "show",
                                  "Show a table's columns and first rows, with no server");
  admin::ShowRequest& show = flags.store.show;
  app.add_option("table", show.table, "The table, as `store list` names it")
      ->type_name("DB.TABLE")
      ->required();
  app.add_option("--limit", show.limit, "How many rows to show")
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(std::size_t{0}, admin::ShowRequest::kMaxLimit).description(""));
}

void AddRelease(CLI::App& store, Flags& flags) {
  CLI::App& app = AddStoreCommand(store, flags, Command::kReleaseServer, "release",
                                  "Free what a server holds that will never start again");
  admin::ReleaseRequest& release = flags.store.release;
  Add(app, "--server", "ID", "The server, as `store list` shows it",
      [&release](const std::string& id) {
        const auto parsed = std::from_chars(id.data(), id.data() + id.size(), release.server, 16);
        if (parsed.ec != std::errc() || parsed.ptr != id.data() + id.size())
          throw CLI::ValidationError("--server", "it is 16 hexadecimal digits");
      })
      ->required();
  Add(app, "--prepared", "WORD", "What becomes of its prepared transactions",
      [&release](const std::string& word) { release.commit = word == "commit"; })
      ->transform(CLI::IsMember({"commit", "rollback"}, CLI::ignore_case));
  app.add_flag("--abandon", release.abandon,
               "Give up a table whose ALTER only that server could finish");
  AddExecute(app, flags);
}

void AddUndrop(CLI::App& parent, Flags& flags) {
  CLI::App& app = AddSubcommand(parent, flags, Command::kUndrop, "undrop",
                                "List dropped HBASE tables, or bring one back");
  admin::UndropRequest& undrop = flags.store.undrop;
  CLI::Option* table = Add(app, "table", "DB.TABLE", "The table, by the name that it had",
                           [&undrop](const std::string& name) {
                             undrop.table = OrThrow("table", sql::TableName::Parse(name));
                           });
  app.add_option("--id", undrop.id, "Which of its drops, if not the last")
      ->type_name("N")
      ->check(CLI::PositiveNumber)
      ->needs(table);
  Add(app, "--as", "DB.TABLE", "Its new name", [&undrop](const std::string& name) {
    undrop.as = OrThrow("--as", sql::TableName::Parse(name));
  })->needs(table);
  AddExecute(app, flags);
  app.get_option("--execute")->needs(table);
  AddLogin(app, flags.servers.hot, "The server", kConnection);
  app.add_flag("--json", flags.json, "Print JSON");
}

}  // namespace

void AddStoreCommands(CLI::App& app, Flags& flags) {
  CLI::App& store =
      *app.add_subcommand("store", "Back up, restore and inspect the store of HBASE tables");
  store.require_subcommand(1);
  AddCopy(store, flags);
  AddStoreCommand(store, flags, Command::kListStore, "list",
                  "Show its tables, and what servers hold");
  AddShow(store, flags);
  AddRelease(store, flags);
  AddExecute(AddStoreCommand(store, flags, Command::kUpgradeStore, "upgrade",
                             "Bring it to this release's format, which older releases cannot use"),
             flags);
  AddUndrop(app, flags);
}

}  // namespace coldbase::cli

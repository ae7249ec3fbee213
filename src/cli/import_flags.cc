#include "cli/import_flags.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/text.h"
#include "base/text_file.h"
#include "cli/sqoop_arguments.h"
#include "hbase/names.h"
#include "hbase/uri.h"
#include "import/jdbc_url.h"

namespace coldbase::cli {
namespace {

class JobReader {
 public:
  explicit JobReader(SqoopArguments words) : words_(std::move(words)) {}

  Result<ImportFlags> Read() {
    flags_.help = Has("help");
    flags_.json = Has("json");
    if (flags_.help) return flags_;

    CB_TRY(ReadServer());
    CB_TRY(ReadRows());
    CB_TRY(ReadIncrement());
    CB_TRY(ReadTarget());
    CB_TRY(ReadSettings());
    CB_TRY(ReadCluster());
    return flags_;
  }

 private:
  static Failure Wrong(std::string message) { return cells::Invalid(std::move(message)); }

  bool Has(const char* name) const { return words_.flags.contains(name); }
  std::string Text(const char* name) const { return Has(name) ? words_.flags.at(name) : ""; }

  Result<std::int64_t> Number(const char* name, std::int64_t usual, std::int64_t least,
                              std::int64_t most) const {
    const std::optional<std::int64_t> number = Has(name) ? ParseInteger(Trim(Text(name))) : usual;
    if (number && *number >= least && *number <= most) return *number;
    return Wrong(fmt::format("--{} takes a whole number from {} to {}", name, least, most));
  }

  // For a flag that takes one of two words, returns whether its value is `second`.
  Result<bool> Either(const char* name, const char* first, const char* second) const {
    if (!Has(name) || SameIgnoringCase(Text(name), first)) return false;
    if (SameIgnoringCase(Text(name), second)) return true;
    return Wrong(fmt::format("--{} takes {} or {}", name, first, second));
  }

  Status Needs(std::initializer_list<const char*> names, const char* needed) const {
    for (const char* name : names) {
      if (Has(name) && !Has(needed)) return Wrong(fmt::format("--{} needs --{}", name, needed));
    }
    return {};
  }

  Status ReadServer() {
    if (!Has("connect")) return Wrong("--connect is required");
    CB_TRY(imports::ReadJdbcUrl(Text("connect"), job_.server, job_.style));
    sql::Login& login = job_.server.login;
    if (Has("username")) login.user = Text("username");
    flags_.ask_password = Has("ask-password");
    if (Has("password") + Has("password-file") + flags_.ask_password > 1)
      return Wrong("give only one of --password, --password-file and -P");
    if (Has("password")) login.password = Text("password");
    if (!Has("password-file")) return {};
    std::string path = Text("password-file");
    if (path.starts_with("file://")) path.erase(0, 7);
    if (Contains(path, "://")) return Wrong("--password-file must be a file on this machine");
    CB_ASSIGN(std::string password, ReadTextFile(path));
    password.resize(std::min(password.find_first_of("\r\n"), password.size()));
    if (password.empty()) return Wrong(path + " has no password on its first line");
    if (Trim(password) != password)
      flags_.notes.push_back("the blanks around the password in " + path +
                             " count as a part of it");
    login.password = password;
    return {};
  }

  Status ReadRows() {
    if (Has("table") == Has("query")) return Wrong("give either --table or --query");
    CB_TRY(Needs({"columns", "where"}, "table"));
    job_.table = Text("table");
    job_.query = Text("query");
    if (Has("query") && !Contains(job_.query, imports::kConditionsMark)) {
      return Wrong(
          "--query must have $CONDITIONS in its WHERE; put it in single quotes, so that the shell "
          "leaves that alone");
    }
    if (Has("table") && !job_.server.login.database)
      return Wrong("--table needs a database at the end of --connect's URL");
    job_.columns = Split(Text("columns"), ',');
    job_.where = Text("where");
    job_.split_by = Text("split-by");
    job_.boundary_query = Text("boundary-query");
    CB_ASSIGN(job_.readers, Number("num-mappers", job_.readers, 1, 10'000));
    return {};
  }

  Status ReadIncrement() {
    CB_TRY(Needs({"check-column", "last-value", "overlap"}, "incremental"));
    CB_TRY(Needs({"incremental"}, "check-column"));
    if (!Has("incremental")) return {};
    imports::Increment& increment = job_.increment.emplace();
    CB_ASSIGN(const bool by_time, Either("incremental", "append", "lastmodified"));
    if (by_time) increment.mode = imports::Increment::Mode::kLastModified;
    increment.column = Text("check-column");
    if (Has("last-value")) increment.last_value = Text("last-value");
    CB_ASSIGN(increment.overlap, Number("overlap", 0, 0, INT32_MAX));
    return {};
  }

  Status ReadTarget() {
    if (!Has("hbase-table") || !Has("column-family"))
      return Wrong("--hbase-table and --column-family are required: only HBase is written");
    CB_ASSIGN(job_.hbase_table, hbase::ParseTableName(Text("hbase-table")));
    job_.family = Text("column-family");
    CB_TRY(cells::CheckFamilyName(job_.family));
    job_.row_key = Split(Text("hbase-row-key"), ',');
    job_.create = Has("hbase-create-table");
    job_.validate = Has("validate");
    job_.allow_plaintext = Has("allow-plaintext");
    job_.allow_duplicate_keys = Has("allow-duplicate-keys");
    if (job_.validate && job_.allow_duplicate_keys)
      return Wrong(
          "--validate cannot vouch for rows that --allow-duplicate-keys lets be overwritten");
    CB_ASSIGN(job_.delete_nulls, Either("hbase-null-incremental-mode", "ignore", "delete"));
    if (job_.delete_nulls && job_.allow_duplicate_keys)
      return Wrong(
          "with --allow-duplicate-keys, two rows' NULLs could delete both; use the null mode "
          "ignore");
    if (Has("hbase-bulkload"))
      flags_.notes.emplace_back(
          "--hbase-bulkload: the rows go as batched writes, which need no access to HDFS");
    for (const auto& [flag, option] :
         std::map<const char*, const char*>{{"hbase-compression", "COMPRESSION"},
                                            {"hbase-splits", "SPLITS"},
                                            {"hbase-splits-file", "SPLITS_FILE"},
                                            {"hbase-numregions", "NUMREGIONS"},
                                            {"hbase-splitalgo", "SPLITALGO"}}) {
      CB_TRY(Needs({flag}, "hbase-create-table"));
      if (Has(flag)) job_.table_options[option] = Text(flag);
    }
    CB_TRY(cells::ReadOptions(job_.table_options));
    return {};
  }

  Status ReadSettings() {
    bool ignored = false;  // Splitting on text is always safe here.
    const std::map<std::string, bool*> switches{
        {"sqoop.hbase.add.row.key", &job_.add_row_key},
        {"sqoop.bigdecimal.format.string", &job_.style.plain_decimals},
        {"org.apache.sqoop.splitter.allow_text_splitter", &ignored}};
    for (const auto& [name, value] : words_.settings) {
      if (switches.contains(name)) {
        if (Lower(value) != "true" && Lower(value) != "false")
          return Wrong(fmt::format("-D {} takes true or false", name));
        *switches.at(name) = Lower(value) == "true";
      } else if (name != imports::kQuorumProperty && name != imports::kPortProperty &&
                 name != imports::kRootNodeProperty && name != imports::kMaxCellProperty &&
                 name != imports::kZooKeeperPrincipalProperty && !name.starts_with("mapred") &&
                 !name.starts_with("yarn.")) {
        return Fail(ErrorCode::kUnsupported,
                    fmt::format("-D {} is not supported; leave it out", name));
      }
    }
    return {};
  }

  Status ReadCluster() {
    imports::Properties properties = words_.settings;
    const char* const folder = std::getenv("HBASE_CONF_DIR");  // NOLINT(concurrency-mt-unsafe)
    if (!Has("hbase-uri") && folder != nullptr && *folder != '\0') {
      CB_ASSIGN(imports::Properties site,
                imports::ReadHBaseSite(std::string(folder) + "/hbase-site.xml"));
      properties.merge(site);
    }
    job_.hbase_uri = Text("hbase-uri");
    if (!Has("hbase-uri")) {
      CB_ASSIGN(job_.hbase_uri, imports::UriOf(properties));
    }
    CB_TRY(hbase::ParseUri(job_.hbase_uri));
    CB_ASSIGN(const std::int64_t seconds, Number("timeout", job_.timeout.count(), 1, 86'400));
    job_.timeout = std::chrono::seconds(seconds);
    if (!properties.contains(imports::kMaxCellProperty)) return {};
    const std::optional<std::int64_t> largest =
        ParseInteger(properties.at(imports::kMaxCellProperty));
    if (!largest)
      return Wrong(fmt::format("{} takes a number of bytes", imports::kMaxCellProperty));
    job_.largest_cell = *largest > 0 ? *largest : SIZE_MAX;
    return {};
  }

  const SqoopArguments words_;
  ImportFlags flags_;
  imports::Job& job_ = flags_.job;
};

}  // namespace

Result<ImportFlags> ParseImportFlags(std::span<char*> arguments) {
  CB_ASSIGN(SqoopArguments words, ReadSqoopArguments(arguments));
  return JobReader(std::move(words)).Read();
}

std::string ImportHelp() {
  return "Copy rows from MariaDB or MySQL into HBase, as `sqoop import` does.\nUsage: coldbase "
         "import FLAGS\n\n" +
         ListSqoopFlags();
}

}  // namespace coldbase::cli

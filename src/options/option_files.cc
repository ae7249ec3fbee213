#include "options/option_files.h"

#include <fmt/core.h>

#include <array>
#include <deque>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/text.h"

// MariaDB's headers come last, as they define macros with common names, and my_global.h first.
// clang-format off
#include <my_global.h>
#include <my_sys.h>
#include <my_default.h>
#include <my_getopt.h>
// clang-format on

namespace coldbase::options {
namespace {

using Text = ClientOptions::Text;

struct TextOption {
  const char* name;
  Text ClientOptions::* value;
  bool implies_ssl = false;
};

constexpr auto kTextOptions = std::to_array<TextOption>({
    {"host", &ClientOptions::host},
    {"socket", &ClientOptions::socket},
    {"user", &ClientOptions::user},
    {"database", &ClientOptions::database},
    {"init-command", &ClientOptions::init_command},
    {"default-character-set", &ClientOptions::default_character_set},
    {"default-auth", &ClientOptions::default_auth},
    {"plugin-dir", &ClientOptions::plugin_dir},
    {"server-public-key-path", &ClientOptions::server_public_key_path},
    {"tls-version", &ClientOptions::tls_version},
    {"ssl-ca", &ClientOptions::ssl_ca, true},
    {"ssl-capath", &ClientOptions::ssl_capath, true},
    {"ssl-cert", &ClientOptions::ssl_cert, true},
    {"ssl-key", &ClientOptions::ssl_key, true},
    {"ssl-cipher", &ClientOptions::ssl_cipher, true},
    {"ssl-crl", &ClientOptions::ssl_crl, true},
    {"ssl-crlpath", &ClientOptions::ssl_crlpath, true},
    {"ssl-fp", &ClientOptions::ssl_fp, true},
    {"ssl-fplist", &ClientOptions::ssl_fplist, true},
});

// The client's other options concern its prompt, output and buffers. We validate them as the client
// does, and then ignore them. The list covers 10.11 and 11.8.
struct IgnoredOptions {
  ulong type;
  get_opt_arg_type argument;
  std::string_view names;
};

constexpr auto kIgnoredOptions = std::to_array<IgnoredOptions>({
    {GET_NO_ARG, NO_ARG,
     "batch enable-cleartext-plugin help no-auto-rehash one-database pipe silent skip-column-names "
     "skip-line-numbers verbose version wait"},
    {GET_BOOL, NO_ARG,
     "abort-source-on-error auto-rehash auto-vertical-output binary-as-hex binary-mode "
     "column-names column-type-info comments connect-expired-password debug-check debug-info force "
     "get-server-public-key html i-am-a-dummy ignore-spaces line-numbers named-commands no-beep "
     "print-query-on-error progress-reports quick raw reconnect safe-updates sandbox "
     "show-query-costs show-warnings sigint-ignore table unbuffered vertical xml"},
    {GET_BOOL, OPT_ARG, "local-infile"},
    {GET_ULONG, REQUIRED_ARG,
     "max-allowed-packet max-join-size net-buffer-length quick-max-column-width select-limit"},
    {GET_STR, REQUIRED_ARG, "character-sets-dir delimiter execute prompt server-arg tee"},
    {GET_STR, OPT_ARG, "pager"},
});

// Returns the index of `word` in `words`, or of the only entry that starts with it. Letter case is
// ignored.
std::optional<int> FindWord(const char* word, std::vector<const char*> words) {
  TYPELIB list{};
  list.count = words.size();
  words.push_back(nullptr);
  list.type_names = words.data();
  const int position = find_type(word, &list, FIND_TYPE_BASIC);
  return position > 0 ? std::optional(position - 1) : std::nullopt;
}

// Applies options, one at a time, by my_getopt's rules for prefixes, booleans and numbers.
class OptionParser {
 public:
  OptionParser() {
    for (const TextOption& option : kTextOptions) Declare(option.name, GET_STR, REQUIRED_ARG);
    for (const char* name : {"protocol", "ssl-mode"}) Declare(name, GET_STR, REQUIRED_ARG);
    for (const char* name : {"port", "connect-timeout"}) Declare(name, GET_UINT, REQUIRED_ARG);
    for (const char* name : {"compress", "secure-auth"}) Declare(name, GET_BOOL, NO_ARG);
    for (const char* name : {"ssl", "ssl-verify-server-cert"}) Declare(name, GET_BOOL, OPT_ARG);
    Declare("password", GET_STR, OPT_ARG);
    for (const IgnoredOptions& ignored : kIgnoredOptions) {
      for (std::string& name : Split(ignored.names, ' '))
        Declare(ignored_names_.emplace_back(std::move(name)).c_str(), ignored.type,
                ignored.argument);
    }
    table_.emplace_back();
  }
  OptionParser(const OptionParser&) = delete;
  OptionParser& operator=(const OptionParser&) = delete;

  // `line` is --name or --name=value.
  Status Apply(char* line) {
    // Only the name is shown, as the rest may be a password.
    std::string name = Lower(std::string_view(line).substr(2));
    name.resize(
        std::min(name.size(), name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-")));
    std::array<char*, 3> words{line, line, nullptr};
    char** arguments = words.data();
    int count = 2;
    warned = false;
    my_getopt_error_reporter = NoteWarning;
    if (handle_options(&count, &arguments, table_.data(), Take) != 0) {
      return Fail(
          ErrorCode::kInvalidArgument,
          fmt::format("the option `{}` is unknown, or its value is wrong; correct it", name));
    }
    if (!warned || !(Contains(name, "ssl") || Contains(name, "tls"))) return {};
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("the TLS option `{}` is unknown, or its value is not 1, 0, ON, OFF, "
                            "TRUE or FALSE; correct it, as it cannot be left without effect",
                            name));
  }

  const ClientOptions& options() const { return options_; }

 private:
  // Where my_getopt puts the value of the option that it has just read.
  union Value {
    my_bool flag;
    uint number;
    ulong size;
    char* text;
  };

  // Replaces my_getopt's reporter, whose messages would show option values such as passwords.
  static void NoteWarning(loglevel level, const char* /*format*/, ...) {  // NOLINT(cert-dcl50-cpp)
    warned = warned || level != INFORMATION_LEVEL;
  }

  static my_bool Take(const my_option* option, const char* argument, const char* /*file*/) {
    return static_cast<OptionParser*>(option->app_type)->Store(option->name, argument) ? 0 : 1;
  }

  void Declare(const char* name, ulong type, get_opt_arg_type argument) {
    my_option& option = table_.emplace_back();
    option.name = name;
    option.value = type == GET_NO_ARG ? nullptr : &value_;
    option.var_type = type;
    option.arg_type = argument;
    option.app_type = this;
  }

  // Returns false if the value is invalid.
  bool Store(std::string_view name, const char* argument) {
    for (const TextOption& option : kTextOptions) {
      if (name != option.name) continue;
      options_.*option.value = argument;
      options_.ssl = options_.ssl || option.implies_ssl;
    }
    if (name == "port") options_.port = value_.number;
    if (name == "connect-timeout") options_.connect_timeout = value_.number;
    if (name == "compress") options_.compress = value_.flag != 0;
    if (name == "secure-auth") options_.secure_auth = value_.flag != 0;
    if (name == "ssl") options_.ssl = value_.flag != 0;
    if (name == "ssl-verify-server-cert") options_.ssl_verify_server_cert = value_.flag != 0;
    if (name == "password") {
      options_.ask_password = argument == nullptr;
      options_.password = argument == nullptr || argument == disabled_my_option ? "" : argument;
    }
    if (name == "protocol") {
      const auto index = FindWord(argument, {"TCP", "SOCKET"});
      options_.protocol = static_cast<Protocol>(index.value_or(-1) + 1);
      return index || *argument == '\0';
    }
    if (name == "ssl-mode") {
      const auto index =
          FindWord(argument, {"DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"});
      options_.ssl_mode = static_cast<SslMode>(index.value_or(0));
      return index.has_value();
    }
    return true;
  }

  static inline bool warned = false;
  std::deque<std::string> ignored_names_;
  std::vector<my_option> table_;
  Value value_{};
  ClientOptions options_;
};

// The parser skips a world-writable file with only a warning. If the user named that file, the
// command would then log in to some other server, or without TLS. So refuse the file.
Status CheckNotWorldWritable(const Text& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(path.value_or(""), ignored);
  if (!path || !fs::is_regular_file(status) ||
      (status.permissions() & fs::perms::others_write) == fs::perms::none)
    return {};
  // The parser does read a world-writable file on a read-only mount.
  if (access(path->c_str(), W_OK) != 0 && (errno == EROFS || errno == EPERM)) return {};
  return Fail(ErrorCode::kInvalidArgument, "anyone may change it; run `chmod o-w` on it");
}

Result<ClientOptions> Read(const Search& search) {
  CB_TRY(CheckNotWorldWritable(search.defaults_file));
  CB_TRY(CheckNotWorldWritable(search.defaults_extra_file));
  std::vector<std::string> flags{"coldbase"};
  if (search.defaults_file) flags.push_back("--defaults-file=" + *search.defaults_file);
  if (search.defaults_extra_file)
    flags.push_back("--defaults-extra-file=" + *search.defaults_extra_file);
  if (search.defaults_group_suffix)
    flags.push_back("--defaults-group-suffix=" + *search.defaults_group_suffix);
  std::vector<char*> words;
  words.reserve(flags.size() + 1);
  for (std::string& flag : flags) words.push_back(flag.data());
  words.push_back(nullptr);

  auto groups = std::to_array<const char*>({"mysql", "mariadb-client", "client", "client-server",
                                            "client-mariadb", "coldbase", nullptr});
  int count = static_cast<int>(flags.size());
  char** lines = words.data();
  my_defaults_mark_files = 0;
  if (load_defaults("my", groups.data(), &count, &lines) != 0) {
    return Fail(ErrorCode::kInvalidArgument,
                "it is missing, unreadable or malformed. An option file starts with a group, such "
                "as [client], and has no byte order mark");
  }
  const std::unique_ptr<char*, void (*)(char**)> owner(lines, free_defaults);
  OptionParser parser;
  for (char* line : std::span(lines, count).subspan(1)) CB_TRY(parser.Apply(line));
  return parser.options();
}

}  // namespace

Result<ClientOptions> ReadOptionFiles(const Search& search) {
  my_progname = "coldbase";
  if (my_init() != 0 || my_thread_init() != 0) return Fail(ErrorCode::kInternal, "out of memory");
  Result<ClientOptions> options = Read(search);
  my_thread_end();
  if (options) return options;
  const Text named = search.defaults_file ? search.defaults_file : search.defaults_extra_file;
  return WithContext("cannot use " + (search.defaults_file ? *named
                                      : named              ? *named + " or another option file"
                                                           : "an option file"),
                     options.error());
}

}  // namespace coldbase::options

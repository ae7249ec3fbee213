#include "cli/sqoop_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/text.h"
#include "base/text_file.h"
#include "cells/options.h"

namespace coldbase::cli {
namespace {

using cells::Invalid;

struct SqoopFlag {
  std::string_view name;
  std::string_view value;  // Empty if the flag takes no value.
  std::string_view help;   // Empty for a flag that is accepted and ignored.
  std::string_view letter;
};

constexpr auto kSqoopFlags = std::to_array<SqoopFlag>({
    {"connect", "URL", "jdbc:mysql://HOST[:PORT]/DATABASE[?PARAMETERS], or jdbc:mariadb"},
    {"username", "NAME", "The account"},
    {"password", "PASSWORD", "Its password"},
    {"ask-password", "", "Ask for the password", "P"},
    {"password-file", "FILE", "Read the password from a file"},
    {"options-file", "FILE", "Read flags and values from a file, one to a line"},
    {"table", "TABLE", "The table to read"},
    {"columns", "A,B", "Only these columns of it"},
    {"where", "SQL", "Only these rows of it"},
    {"query", "SQL", "A SELECT with $CONDITIONS, in place of a table", "e"},
    {"split-by", "COLUMN", "What the readers share rows by"},
    {"boundary-query", "SQL", "Gives that column's least and greatest value"},
    {"num-mappers", "N", "How many sessions read; 4 unless given", "m"},
    {"incremental", "MODE", "append or lastmodified"},
    {"check-column", "COLUMN", "What tells new rows from old"},
    {"last-value", "VALUE", "As the last run printed it"},
    {"overlap", "N",
     "Start that many units or seconds before it, and wait for no open transaction"},
    {"hbase-uri", "URI", "The cluster, in place of hbase-site.xml under HBASE_CONF_DIR"},
    {"timeout", "SECONDS", "How long to wait for HBase or an open transaction; 120 unless given"},
    {"hbase-table", "TABLE", "The table to write"},
    {"column-family", "FAMILY", "Its family"},
    {"hbase-row-key", "A,B", "The columns of the row key"},
    {"allow-duplicate-keys", "", "Let rows with one row key overwrite each other"},
    {"hbase-null-incremental-mode", "MODE", "ignore or delete: what NULL does to an old cell"},
    {"hbase-create-table", "", "Make the table and the family if they are missing"},
    {"hbase-compression", "CODEC", "For a new family: snappy, zstd, gzip or lz4"},
    {"hbase-splits", "A,B", "For a new table: where regions start"},
    {"hbase-splits-file", "FILE", "The same, one to a line"},
    {"hbase-numregions", "N", "For a new table: this many regions"},
    {"hbase-splitalgo", "NAME", "For those: HexStringSplit, DecimalStringSplit or UniformSplit"},
    {"hbase-bulkload", "", "Accepted; rows are written in batches all the same"},
    {"allow-plaintext", "", "Copy an encrypted table, though the cells are written in the clear"},
    {"validate", "", "Read every row back, and compare it"},
    {"json", "", "Print JSON"},
    {"help", "", "Show this text"},
    // These concern generated Java, Hadoop and files in HDFS, so they are ignored.
    {"append"},
    {"as-textfile"},
    {"autoreset-to-one-mapper"},
    {"compress", "", "", "z"},
    {"delete-target-dir"},
    {"mysql-delimiters"},
    {"relaxed-isolation"},
    {"verbose"},
    {"bindir", "X"},
    {"class-name", "X"},
    {"compression-codec", "X"},
    {"driver", "X"},
    {"enclosed-by", "X"},
    {"escaped-by", "X"},
    {"fetch-size", "X"},
    {"fields-terminated-by", "X"},
    {"hadoop-home", "X"},
    {"hadoop-mapred-home", "X"},
    {"inline-lob-limit", "X"},
    {"input-enclosed-by", "X"},
    {"input-escaped-by", "X"},
    {"input-fields-terminated-by", "X"},
    {"input-lines-terminated-by", "X"},
    {"input-null-non-string", "X"},
    {"input-null-string", "X"},
    {"input-optionally-enclosed-by", "X"},
    {"lines-terminated-by", "X"},
    {"mapreduce-job-name", "X"},
    {"null-non-string", "X"},
    {"null-string", "X"},
    {"optionally-enclosed-by", "X"},
    {"outdir", "X"},
    {"package-name", "X"},
    {"split-limit", "X"},
    {"target-dir", "X"},
    {"temporary-rootdir", "X"},
    {"warehouse-dir", "X"},
});

Status AppendOptionsFile(const std::string& path, std::vector<std::string>& words) {
  CB_ASSIGN(const std::string text, ReadTextFile(path));
  std::string word;
  for (const std::string& line : Split(text, '\n')) {
    if (word.empty() && (line.empty() || line.front() == '#')) continue;
    word += line;
    if (line.ends_with('\\')) {
      word.pop_back();
      continue;
    }
    const bool quoted = word.size() > 1 && (word.front() == '"' || word.front() == '\'') &&
                        word.back() == word.front();
    words.push_back(quoted ? word.substr(1, word.size() - 2) : word);
    word.clear();
  }
  return word.empty() ? Status() : Invalid(path + " ends in a backslash; finish that line");
}

// Copies the arguments, and wipes passwords from the originals, which other users of the machine
// can read.
std::vector<std::string> TakeArguments(std::span<char*> arguments) {
  std::vector<std::string> words(arguments.begin(), arguments.end());
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool secret =
        (i > 0 && words[i - 1].ends_with("-password")) || Contains(Lower(words[i]), "password=");
    if (secret) std::memset(arguments[i], 'x', words[i].size());
  }
  return words;
}

Result<std::vector<std::string>> WithOptionsFiles(const std::vector<std::string>& given) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].starts_with("--options-file=")) {
      CB_TRY(AppendOptionsFile(given[i].substr(given[i].find('=') + 1), words));
    } else if (given[i] == "--options-file" && i + 1 < given.size()) {
      CB_TRY(AppendOptionsFile(given[++i], words));
    } else {
      words.push_back(given[i]);
    }
  }
  return words;
}

// Sqoop accepts one dash or two before both the long name and the short name.
const SqoopFlag* FindSqoopFlag(std::string_view word) {
  if (!word.starts_with('-')) return nullptr;
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  const auto* found = std::ranges::find_if(kSqoopFlags, [&](const SqoopFlag& flag) {
    return flag.name == word || (!word.empty() && flag.letter == word);
  });
  return found == kSqoopFlags.end() ? nullptr : found;
}

// Splits a word into the flag's name and the value that is attached to it, if any.
std::pair<std::string, std::optional<std::string>> SplitFlag(const std::string& word) {
  if (word.size() > 2 && (word.starts_with("-D") || (word.starts_with("-m") && IsDigit(word[2]))))
    return {word.substr(0, 2), word.substr(2)};
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos) return {word, std::nullopt};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

Failure UnknownWord(const std::string& name, const std::string& previous) {
  // Do not quote the word in the error: it may be a password, or part of one.
  if (!name.starts_with("--") && (!name.starts_with('-') || name.starts_with("-p") ||
                                  name.starts_with("-P") || Contains(previous, "password"))) {
    return Invalid(fmt::format(
        "a word after {} belongs to no flag; put a value with spaces in quotes", previous));
  }
  const std::size_t blank = name.find_first_of(" \t:");
  if (blank != std::string::npos)
    return Invalid(
        fmt::format("{} and its value must be two words, or two lines of an options file",
                    name.substr(0, blank)));
  return Fail(ErrorCode::kUnsupported,
              fmt::format("{} is not supported by coldbase import; leave it out", name));
}

Status KeepSetting(const std::string& setting, SqoopArguments& read) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos) return Invalid("-D takes NAME=VALUE");
  read.settings[std::string(Trim(setting.substr(0, equals)))] = Trim(setting.substr(equals + 1));
  return {};
}

Status KeepFlag(const SqoopFlag& flag, const std::string& value, SqoopArguments& read) {
  if (flag.name == "options-file")
    return Invalid("an options file cannot name another; give both on the command line");
  if (flag.help.empty()) return {};
  const std::string& kept = read.flags.try_emplace(std::string(flag.name), value).first->second;
  if (kept == value) return {};
  return Invalid(fmt::format("--{} is given twice, with two values; keep one", flag.name));
}

}  // namespace

Result<SqoopArguments> ReadSqoopArguments(std::span<char*> arguments) {
  CB_ASSIGN(const std::vector<std::string> words, WithOptionsFiles(TakeArguments(arguments)));
  if (words.empty() || words.front() != "import")
    return Invalid("the first word must be import, in the options file or before it");
  SqoopArguments read;
  std::string previous = "import";
  for (std::size_t i = 1; i < words.size(); ++i) {
    auto [name, value] = SplitFlag(words[i]);
    const SqoopFlag* flag = FindSqoopFlag(name);
    if (flag == nullptr && name != "-D") return UnknownWord(name, previous);
    const bool takes_value = flag == nullptr || !flag->value.empty();
    if (takes_value && !value && i + 1 < words.size() &&
        FindSqoopFlag(SplitFlag(words[i + 1]).first) == nullptr)
      value = words[++i];
    if (takes_value != value.has_value())
      return Invalid(fmt::format("{} takes {} value", name, takes_value ? "a" : "no"));
    if (value && Trim(*value).empty() && flag != nullptr && !flag->help.empty() &&
        flag->name != "password")
      return Invalid(name + " is empty");
    previous = flag == nullptr ? name : fmt::format("--{}", flag->name);
    CB_TRY(flag == nullptr ? KeepSetting(*value, read) : KeepFlag(*flag, value.value_or(""), read));
  }
  return read;
}

std::string ListSqoopFlags() {
  std::string list;
  for (const SqoopFlag& flag : kSqoopFlags) {
    const std::string letter = flag.letter.empty() ? "" : fmt::format("-{}, ", flag.letter);
    if (!flag.help.empty())
      list += fmt::format("  {:36} {}\n", fmt::format("{}--{} {}", letter, flag.name, flag.value),
                          flag.help);
  }
  return list + fmt::format("  {:36} {}\n", "-D NAME=VALUE", "One of Sqoop's settings");
}

}  // namespace coldbase::cli

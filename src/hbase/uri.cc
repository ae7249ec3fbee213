#include "hbase/uri.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstddef>

namespace coldbase::hbase {
namespace {

constexpr std::string_view kZooKeeperScheme = "hbase+zk://";
constexpr std::string_view kRpcScheme = "hbase+rpc://";

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != std::string_view::npos;
  });
}

// The message does not quote the URI, because a mistyped URI may hold a password.
Failure InvalidUri(std::string_view problem) {
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("the HBase URI {}; write hbase+zk://host:2181[,host...]/hbase or "
                          "hbase+rpc://host:16000[,host...]",
                          problem));
}

}  // namespace

std::string Endpoint::ToString() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

std::optional<Endpoint> ParseEndpoint(std::string_view text, std::uint16_t default_port) {
  std::uint16_t port = default_port;
  if (const std::size_t colon = text.rfind(':');
      colon != std::string_view::npos && !text.ends_with(']')) {
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, port);
    if (error != std::errc() || stop != end) return std::nullopt;
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (bracketed) text = text.substr(1, text.size() - 2);
  if (port == 0 || text.empty() || !IsMadeOf(text, bracketed ? ":." : "-_.")) return std::nullopt;
  return Endpoint{std::string(text), port};
}

Result<Uri> ParseUri(std::string_view text) {
  const bool zookeeper = text.starts_with(kZooKeeperScheme);
  if (!zookeeper && !text.starts_with(kRpcScheme)) return InvalidUri("has an unknown scheme");
  text.remove_prefix(zookeeper ? kZooKeeperScheme.size() : kRpcScheme.size());

  Uri uri{.bootstrap = zookeeper ? Uri::Bootstrap::kZooKeeper : Uri::Bootstrap::kRpc};
  if (const std::size_t mark = text.find('?'); mark != std::string_view::npos) {
    CB_ASSIGN(uri.security, ParseSecurity(text.substr(mark + 1)));
    text = text.substr(0, mark);
  }
  if (!zookeeper && (uri.security.zookeeper_tls || !uri.security.zookeeper_principal.empty())) {
    return Fail(ErrorCode::kInvalidArgument,
                "an hbase+rpc:// URI uses no ZooKeeper; leave out zookeeper_principal and "
                "zookeeper_tls");
  }
  const std::string_view hosts = text.substr(0, text.find('/'));
  for (std::size_t start = 0; start <= hosts.size();) {
    const std::size_t end = std::min(hosts.find(',', start), hosts.size());
    const auto host = ParseEndpoint(hosts.substr(start, end - start), zookeeper ? 2181 : 16000);
    if (!host) return InvalidUri("has a bad host or port");
    uri.hosts.push_back(*host);
    start = end + 1;
  }

  std::string_view path = text.substr(hosts.size());
  if (path.ends_with('/')) path.remove_suffix(1);
  const bool well_formed =
      IsMadeOf(path, "/-_.") && !path.ends_with('/') && path.find("//") == std::string_view::npos;
  if (zookeeper ? !well_formed : !path.empty()) return InvalidUri("has a bad path");
  if (zookeeper) uri.root_node = path.empty() ? "/hbase" : path;
  return uri;
}

}  // namespace coldbase::hbase

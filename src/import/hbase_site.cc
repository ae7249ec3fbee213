#include "import/hbase_site.h"

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <vector>

#include "base/text.h"
#include "base/text_file.h"
#include "cells/options.h"
#include "hbase/uri.h"

namespace coldbase::imports {
namespace {

constexpr int kMaxReferences = 20;

// Returns a property's value, with each ${name} expanded.
Result<std::string> ValueOf(const Properties& properties, const std::string& name,
                            const char* fallback) {
  std::string value = properties.contains(name) ? properties.at(name) : fallback;
  for (int references = 0; Contains(value, "${"); ++references) {
    const std::size_t start = value.find("${");
    const std::size_t end = value.find('}', start);
    const auto other = properties.find(value.substr(start + 2, end - start - 2));
    if (end == std::string::npos || other == properties.end() || references == kMaxReferences) {
      return cells::Invalid(fmt::format(
          "{} refers to a variable that hbase-site.xml does not settle; give --hbase-uri", name));
    }
    value.replace(start, end + 1 - start, other->second);
  }
  return value;
}

using Query = std::vector<std::string>;

void AddParameter(Query& query, std::string_view name, std::string_view value) {
  if (!value.empty()) query.push_back(fmt::format("{}={}", name, hbase::PercentEncoded(value)));
}

Status CopyParameter(const Properties& properties, const std::string& property, Query& query,
                     std::string_view name) {
  CB_ASSIGN(const std::string value, ValueOf(properties, property, ""));
  AddParameter(query, name, value);
  return {};
}

// Returns the weakest protection in hbase.rpc.protection, since the Java client accepts any that is
// listed.
Result<hbase::Protection> ProtectionOf(const Properties& properties) {
  CB_ASSIGN(const std::string list, ValueOf(properties, "hbase.rpc.protection", "authentication"));
  auto weakest = hbase::Protection::kPrivacy;
  for (const std::string& name : Split(list, ',')) {
    const auto protection = hbase::ParseProtection(Lower(name));
    if (!protection) {
      return cells::Invalid("hbase.rpc.protection takes authentication, integrity or privacy");
    }
    weakest = std::min(weakest, *protection);
  }
  return weakest;
}

Status AddKerberos(const Properties& properties, Query& query) {
  CB_ASSIGN(const std::string method,
            ValueOf(properties, "hbase.security.authentication", "simple"));
  if (SameIgnoringCase(method, "simple")) return {};
  if (!SameIgnoringCase(method, "kerberos")) {
    return Fail(ErrorCode::kUnsupported, "hbase.security.authentication takes simple or kerberos");
  }
  CB_ASSIGN(const std::string server,
            ValueOf(properties, "hbase.regionserver.kerberos.principal", ""));
  if (server.empty()) {
    return cells::Invalid(
        "hbase-site.xml asks for Kerberos and has no hbase.regionserver.kerberos.principal; add "
        "it, or give --hbase-uri with server_principal");
  }
  AddParameter(query, "server_principal", server);
  CB_TRY(CopyParameter(properties, "hbase.master.kerberos.principal", query, "master_principal"));
  CB_TRY(CopyParameter(properties, kZooKeeperPrincipalProperty, query, "zookeeper_principal"));
  CB_ASSIGN(const hbase::Protection protection, ProtectionOf(properties));
  AddParameter(query, "protection", hbase::NameOf(protection));
  CB_ASSIGN(const std::string keytab, ValueOf(properties, "hbase.client.keytab.file", ""));
  if (keytab.empty()) return {};
  AddParameter(query, "keytab", keytab);
  return CopyParameter(properties, "hbase.client.keytab.principal", query, "principal");
}

// `store` is "keystore" or "truststore". If no type is set, HBase infers it from the file's name.
Status AddStore(const Properties& properties, const std::string& store, Query& query,
                std::string_view parameter) {
  const std::string prefix = "hbase.rpc.tls." + store;
  CB_ASSIGN(const std::string path, ValueOf(properties, prefix + ".location", ""));
  CB_ASSIGN(const std::string type,
            ValueOf(properties, prefix + ".type", Lower(path).ends_with(".pem") ? "PEM" : ""));
  if (!path.empty() && !SameIgnoringCase(type, "PEM")) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("the TLS {} in hbase-site.xml is not a PEM file; convert it, and give "
                            "--hbase-uri with {}=FILE",
                            store, parameter));
  }
  AddParameter(query, parameter, path);
  return {};
}

Status AddTls(const Properties& properties, Query& query) {
  CB_ASSIGN(const std::string tls, ValueOf(properties, "hbase.client.netty.tls.enabled", "false"));
  CB_ASSIGN(const std::string zookeeper_tls,
            ValueOf(properties, "hbase.zookeeper.property.client.secure", "false"));
  if (!SameIgnoringCase(zookeeper_tls, "false")) {
    return Fail(ErrorCode::kUnsupported,
                "hbase-site.xml asks for TLS to ZooKeeper; give --hbase-uri with zookeeper_tls=on");
  }
  if (SameIgnoringCase(tls, "false")) return {};
  AddParameter(query, "tls", "on");
  CB_TRY(AddStore(properties, "truststore", query, "tls_ca"));
  return AddStore(properties, "keystore", query, "tls_cert");
}

}  // namespace

Result<Properties> ReadHBaseSite(const std::string& path) {
  CB_ASSIGN(const std::string text, ReadTextFile(path));
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed)
    return cells::Invalid(
        fmt::format("cannot read {}: {} at byte {}", path, parsed.description(), parsed.offset));
  Properties properties;
  for (const pugi::xml_node& node : document.child("configuration").children()) {
    if (std::string_view(node.name()).ends_with("include")) {
      return Fail(ErrorCode::kUnsupported,
                  path + " includes another file, which is not supported; give --hbase-uri");
    }
    const auto part = [&](const char* name) {
      return std::string(Trim(node.child(name).text().as_string(node.attribute(name).value())));
    };
    if (std::string_view(node.name()) == "property") properties[part("name")] = part("value");
  }
  return properties;
}

Result<std::string> UriOf(const Properties& properties) {
  Query query;
  CB_TRY(AddKerberos(properties, query));
  CB_TRY(AddTls(properties, query));
  CB_ASSIGN(const std::string quorum, ValueOf(properties, kQuorumProperty, ""));
  CB_ASSIGN(const std::string port_text, ValueOf(properties, kPortProperty, "2181"));
  CB_ASSIGN(const std::string root, ValueOf(properties, kRootNodeProperty, "/hbase"));
  if (quorum.empty()) {
    return cells::Invalid(
        fmt::format("no HBase is named; give --hbase-uri, or set HBASE_CONF_DIR to a folder whose "
                    "hbase-site.xml has {}",
                    kQuorumProperty));
  }
  const std::int64_t port = ParseInteger(port_text).value_or(0);
  if (port < 1 || port > UINT16_MAX)
    return cells::Invalid(fmt::format("{} is no port: '{}'", kPortProperty, port_text));
  std::vector<std::string> hosts;
  for (const std::string& host : Split(quorum, ',')) {
    if (host.empty()) continue;
    const std::optional<hbase::Endpoint> endpoint = hbase::ParseEndpoint(host, port);
    if (!endpoint)
      return cells::Invalid(fmt::format("'{}' in {} is no HOST[:PORT]", host, kQuorumProperty));
    hosts.push_back(endpoint->ToString());
  }
  return fmt::format("hbase+zk://{}{}{}{}{}", Join(hosts, ","), root.starts_with('/') ? "" : "/",
                     root, query.empty() ? "" : "?", Join(query, "&"));
}

}  // namespace coldbase::imports

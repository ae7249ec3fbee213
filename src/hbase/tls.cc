#include "hbase/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

#include "base/log.h"

namespace coldbase::hbase {

Failure UnusableFile(std::string_view parameter, const std::string& path, std::string_view wanted) {
  const auto code = ERR_get_error();
  const char* const reason = ERR_reason_error_string(code);
  ERR_clear_error();
  const std::string cause = ERR_SYSTEM_ERROR(code)
                                ? std::generic_category().message(ERR_GET_REASON(code))
                                : std::string(reason == nullptr ? "unknown error" : reason);
  return Fail(ErrorCode::kRefused,
              fmt::format("cannot use {} as {}: {}; give a readable PEM file that holds {}", path,
                          parameter, cause, wanted));
}

namespace {

Result<std::shared_ptr<asio::ssl::context>> LoadTlsFiles(const TlsFiles& files) {
  ERR_clear_error();
  SSL_CTX* const native = SSL_CTX_new(TLS_client_method());
  if (native == nullptr) return Fail(ErrorCode::kInternal, "cannot start OpenSSL");
  auto context = std::make_shared<asio::ssl::context>(native);
  if (SSL_CTX_get_min_proto_version(native) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  }
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER, nullptr);
  // Refuse encrypted keys. By default OpenSSL would prompt for a passphrase at the terminal.
  SSL_CTX_set_default_passwd_cb(native, [](char*, int, int, void*) { return -1; });

  if (files.authorities.empty()) {
    SSL_CTX_set_default_verify_paths(native);
  } else if (SSL_CTX_load_verify_file(native, files.authorities.c_str()) != 1) {
    return UnusableFile("tls_ca", files.authorities, "the authorities' certificates");
  }
  if (files.certificate.empty()) return context;
  if (SSL_CTX_use_certificate_chain_file(native, files.certificate.c_str()) != 1) {
    return UnusableFile("tls_cert", files.certificate, "the client's certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(native, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(native) != 1) {
    return UnusableFile("tls_key", files.key, "the key of tls_cert, with no passphrase");
  }
  return context;
}

}  // namespace

Result<std::shared_ptr<asio::ssl::context>> TlsContexts::Current() {
  std::vector<std::filesystem::file_time_type> versions;
  for (const std::string& path : {files_.authorities, files_.certificate, files_.key}) {
    std::error_code absent;
    versions.push_back(std::filesystem::last_write_time(path, absent));
  }
  const std::lock_guard lock(mutex_);
  if (context_ && versions == read_versions_) return context_;
  auto loaded = LoadTlsFiles(files_);
  if (loaded) {
    context_ = *loaded;
  } else if (context_) {
    Log(LogLevel::kWarning, loaded.error().message + "; the earlier files stay in use");
  } else {
    return loaded;
  }
  read_versions_ = std::move(versions);
  return context_;
}

}  // namespace coldbase::hbase

// Dealings with the KDC. They use a library context and caches of their own, in memory, and so
// leave alone whatever else in the process uses Kerberos.
#pragma once

#include <gssapi/gssapi.h>
#include <krb5/krb5.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

// The last moment at which a ticket may be shown, and the earlier one from which a new one is due.
// These follow the calendar, as the KDC's do.
struct Validity {
  using Clock = std::chrono::system_clock;

  Clock::time_point due;
  Clock::time_point end;
};

// A library context with an empty ticket cache in memory. For one thread at a time.
class PrivateCache {
 public:
  static Result<std::unique_ptr<PrivateCache>> Create();
  PrivateCache(const PrivateCache&) = delete;
  PrivateCache& operator=(const PrivateCache&) = delete;
  ~PrivateCache();

  krb5_context context() const { return context_; }
  krb5_ccache cache() const { return cache_; }
  // Makes `ticket` its only content.
  Result<Validity> Hold(krb5_creds& ticket);

 private:
  PrivateCache() = default;

  krb5_context context_ = nullptr;
  krb5_ccache cache_ = nullptr;
};

// A ticket for one service, as GSSAPI takes it. It holds nothing with which to get another, so its
// use never waits for a KDC. Thread-safe.
class Ticket {
 public:
  static Result<std::shared_ptr<const Ticket>> Create(const std::string& service,
                                                      krb5_creds& ticket);
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket();

  const std::string& service() const { return service_; }
  const Validity& validity() const { return validity_; }
  gss_cred_id_t credential() const { return credential_; }
  gss_name_t name() const { return name_; }

 private:
  Ticket() = default;

  std::string service_;
  Validity validity_;
  std::unique_ptr<PrivateCache> cache_;
  gss_cred_id_t credential_ = GSS_C_NO_CREDENTIAL;
  gss_name_t name_ = GSS_C_NO_NAME;
};

// Holds a ticket-granting ticket. Any call may block for as long as the library waits for a KDC.
// For one thread at a time. A KDC that does not answer is kUnreachable.
class Login {
 public:
  explicit Login(Identity identity) : identity_(std::move(identity)) {}

  Result<std::shared_ptr<const Ticket>> TicketFor(const std::string& service);

  // Reads the keytab or the user's cache anew, or else renews the ticket held, if that is due.
  Status KeepFresh();
  // When KeepFresh next has work. Nullopt if no valid ticket is held.
  std::optional<Validity::Clock::time_point> due() const;

 private:
  Result<Validity> FromKeytab();
  Result<Validity> FromCache();
  Result<Validity> Renewed();
  bool valid() const { return Validity::Clock::now() < validity_.end; }

  const Identity identity_;
  std::unique_ptr<PrivateCache> own_;
  Validity validity_;
};

// GSSAPI's words for a failure.
std::string DescribeGssStatus(OM_uint32 major, OM_uint32 minor);

}  // namespace coldbase::hbase

#include "hbase/kerberos.h"

#include <fmt/core.h>
#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace coldbase::hbase {
namespace {

// A value that the library fills, and that `kFree(context, value)` releases.
template <typename T, auto kFree>
class Krb5Owned {
 public:
  explicit Krb5Owned(krb5_context context) : context_(context) {}
  Krb5Owned(const Krb5Owned&) = delete;
  Krb5Owned& operator=(const Krb5Owned&) = delete;
  ~Krb5Owned() {
    if constexpr (std::is_pointer_v<T>) {
      if (value_ != nullptr) kFree(context_, value_);
    } else {
      kFree(context_, &value_);
    }
  }

  T* out() { return &value_; }
  T& operator*() { return value_; }

 private:
  krb5_context context_;
  T value_{};
};

using Principal = Krb5Owned<krb5_principal, krb5_free_principal>;
using Creds = Krb5Owned<krb5_creds, krb5_free_cred_contents>;

Failure Krb5Failure(krb5_context context, krb5_error_code code, std::string_view action,
                    std::string_view remedy) {
  Krb5Owned<const char*, krb5_free_error_message> message(context);
  *message = krb5_get_error_message(context, code);
  const bool unavailable = code == KRB5_KDC_UNREACH || code == KRB5_REALM_CANT_RESOLVE ||
                           code == KRB5KDC_ERR_SVC_UNAVAILABLE;
  if (unavailable || code == KRB5_REALM_UNKNOWN)
    remedy = "check the KDC, and the realm in krb5.conf";
  if (code == KRB5KRB_AP_ERR_SKEW) remedy = "set this machine's clock";
  return Fail(unavailable ? ErrorCode::kUnreachable : ErrorCode::kRefused,
              fmt::format("Kerberos cannot {}: {}; {}", action, *message, remedy));
}

// Converts the ticket's lifetime to this machine's clock, allowing for any skew from the KDC's
// clock that the library has measured.
Validity ValidityOf(krb5_context context, const krb5_creds& ticket) {
  krb5_timestamp kdc_now = 0;
  krb5_timeofday(context, &kdc_now);
  // Timestamps are unsigned, whatever their type says.
  const std::chrono::milliseconds left =
      std::chrono::seconds(std::int64_t{static_cast<std::uint32_t>(ticket.times.endtime)} -
                           static_cast<std::uint32_t>(kdc_now));
  const auto now = std::chrono::floor<std::chrono::seconds>(Validity::Clock::now());
  // The margin leaves time to connect.
  const auto margin = std::min<std::chrono::milliseconds>(left / 8, std::chrono::minutes(1));
  return {.due = now + left / 2, .end = now + left - margin};
}

krb5_error_code FirstPrincipal(krb5_context context, krb5_keytab keytab, Principal& principal) {
  krb5_kt_cursor cursor = nullptr;
  krb5_error_code code = krb5_kt_start_seq_get(context, keytab, &cursor);
  if (code != 0) return code;
  Krb5Owned<krb5_keytab_entry, krb5_free_keytab_entry_contents> entry(context);
  code = krb5_kt_next_entry(context, keytab, entry.out(), &cursor);
  krb5_kt_end_seq_get(context, keytab, &cursor);
  return code != 0 ? code : krb5_copy_principal(context, (*entry).principal, principal.out());
}

krb5_error_code FindGrantingTicket(krb5_context context, krb5_ccache cache, Creds& found) {
  Creds wanted(context);
  krb5_error_code code = krb5_cc_get_principal(context, cache, &(*wanted).client);
  if (code != 0) return code;
  const std::string realm((*wanted).client->realm.data, (*wanted).client->realm.length);
  code = krb5_build_principal(context, &(*wanted).server, realm.size(), realm.c_str(),
                              KRB5_TGS_NAME, realm.c_str(), nullptr);
  return code != 0 ? code : krb5_cc_retrieve_cred(context, cache, 0, wanted.out(), found.out());
}

}  // namespace

std::string DescribeGssStatus(OM_uint32 major, OM_uint32 minor) {
  // The mechanism's own code says more, where there is one.
  const bool own = major == GSS_S_FAILURE && minor != 0;
  OM_uint32 ignored = 0;
  OM_uint32 more = 0;
  gss_buffer_desc buffer{};
  gss_display_status(&ignored, own ? minor : major, own ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                     GSS_C_NO_OID, &more, &buffer);
  if (buffer.value == nullptr) return "unknown error";
  std::string message(static_cast<const char*>(buffer.value), buffer.length);
  gss_release_buffer(&ignored, &buffer);
  return message;
}

Result<std::unique_ptr<MemoryCredentialCache>> MemoryCredentialCache::Create() {
  std::unique_ptr<MemoryCredentialCache> made(new MemoryCredentialCache());
  krb5_error_code code = krb5_init_context(&made->context_);
  if (code == 0) code = krb5_cc_new_unique(made->context_, "MEMORY", nullptr, &made->cache_);
  if (code != 0) return Krb5Failure(made->context_, code, "start", "check krb5.conf");
  return made;
}

MemoryCredentialCache::~MemoryCredentialCache() {
  if (cache_ != nullptr) krb5_cc_destroy(context_, cache_);
  if (context_ != nullptr) krb5_free_context(context_);
}

Result<Validity> MemoryCredentialCache::StoreTicket(krb5_creds& ticket) {
  krb5_error_code code = krb5_cc_initialize(context_, cache_, ticket.client);
  if (code == 0) code = krb5_cc_store_cred(context_, cache_, &ticket);
  if (code != 0) return Krb5Failure(context_, code, "keep a ticket", "free some memory");
  return ValidityOf(context_, ticket);
}

Result<std::shared_ptr<const Ticket>> Ticket::Create(const std::string& service,
                                                     krb5_creds& ticket) {
  std::shared_ptr<Ticket> made(new Ticket());
  made->service_ = service;
  CB_ASSIGN(made->cache_, MemoryCredentialCache::Create());
  CB_ASSIGN(made->validity_, made->cache_->StoreTicket(ticket));

  const std::string cache =
      fmt::format("MEMORY:{}", krb5_cc_get_name(made->cache_->context(), made->cache_->cache()));
  // Name an empty client keytab. With the system's default, GSSAPI would contact the KDC by itself.
  std::array<gss_key_value_element_desc, 2> places{
      {{"ccache", cache.c_str()}, {"client_keytab", "FILE:/dev/null"}}};
  const gss_key_value_set_desc store{places.size(), places.data()};
  gss_OID_set_desc mechanisms{1, gss_mech_krb5};
  OM_uint32 minor = 0;
  OM_uint32 major =
      gss_acquire_cred_from(&minor, GSS_C_NO_NAME, GSS_C_INDEFINITE, &mechanisms, GSS_C_INITIATE,
                            &store, &made->credential_, nullptr, nullptr);
  if (major == GSS_S_COMPLETE) {
    gss_buffer_desc name{made->service_.size(), made->service_.data()};
    major = gss_import_name(&minor, &name, GSS_KRB5_NT_PRINCIPAL_NAME, &made->name_);
  }
  if (major == GSS_S_COMPLETE) return made;
  return Fail(ErrorCode::kRefused, fmt::format("Kerberos cannot use the ticket for {}: {}", service,
                                               DescribeGssStatus(major, minor)));
}

Ticket::~Ticket() {
  OM_uint32 ignored = 0;
  gss_release_cred(&ignored, &credential_);
  gss_release_name(&ignored, &name_);
}

Result<std::shared_ptr<const Ticket>> Login::TicketFor(const std::string& service) {
  const Status fresh = RefreshIfDue();
  if (!fresh && !valid()) return Fail(fresh.error());
  krb5_context context = own_->context();
  Creds wanted(context);
  Krb5Owned<krb5_creds*, krb5_free_creds> ticket(context);
  krb5_error_code code = krb5_cc_get_principal(context, own_->cache(), &(*wanted).client);
  if (code == 0) code = krb5_parse_name(context, service.c_str(), &(*wanted).server);
  if (code == 0) {
    code =
        krb5_get_credentials(context, KRB5_GC_NO_STORE, own_->cache(), wanted.out(), ticket.out());
  }
  if (code == 0) return Ticket::Create(service, **ticket);
  return Krb5Failure(context, code, "get a ticket for " + service,
                     "check that principal in the URI, where _HOST is the server's name");
}

Status Login::RefreshIfDue() {
  const auto now = Validity::Clock::now();
  if (valid() && now < validity_.due) return {};
  // Start with a new context, so that krb5.conf is read again.
  if (!valid()) {
    CB_ASSIGN(own_, MemoryCredentialCache::Create());
  }
  Result<Validity> fresh = identity_.keytab.empty() ? FromCache() : FromKeytab();
  if (identity_.keytab.empty() && valid() && (!fresh || fresh->end <= validity_.end)) {
    if (Result<Validity> renewed = RenewTicket()) fresh = std::move(renewed);
  }
  if (fresh) validity_ = *fresh;
  // Refresh again after half of the remaining lifetime. After a failure, or when the ticket cannot
  // be renewed further, the attempts become more frequent, up to two per second.
  validity_.due = std::max(now + (validity_.end - now) / 2, now + std::chrono::milliseconds(500));
  if (!fresh) return Fail(fresh.error());
  return {};
}

std::optional<Validity::Clock::time_point> Login::due() const {
  if (!valid()) return std::nullopt;
  return validity_.due;
}

Result<Validity> Login::FromKeytab() {
  krb5_context context = own_->context();
  Krb5Owned<krb5_keytab, krb5_kt_close> keytab(context);
  Principal client(context);
  Creds ticket(context);
  krb5_error_code code =
      krb5_kt_resolve(context, ("FILE:" + identity_.keytab).c_str(), keytab.out());
  // Read the first entry even if a principal is given. That distinguishes an unreadable keytab from
  // a keytab that lacks the principal.
  Principal first(context);
  if (code == 0) code = FirstPrincipal(context, *keytab, first);
  if (code != 0) {
    return Krb5Failure(context, code, "read the keytab " + identity_.keytab,
                       "give a keytab that this process may read");
  }
  if (!identity_.principal.empty()) {
    code = krb5_parse_name(context, identity_.principal.c_str(), client.out());
  }
  if (code == 0) {
    code = krb5_get_init_creds_keytab(context, ticket.out(), *client != nullptr ? *client : *first,
                                      *keytab, 0, nullptr, nullptr);
  }
  if (code == 0) return own_->StoreTicket(*ticket);
  return Krb5Failure(context, code, "log in with the keytab " + identity_.keytab,
                     "check the principal, and that the keytab has its current key");
}

Result<Validity> Login::FromCache() {
  krb5_context context = own_->context();
  Krb5Owned<krb5_ccache, krb5_cc_close> cache(context);
  Creds ticket(context);
  krb5_error_code code =
      identity_.ticket_cache.empty()
          ? krb5_cc_default(context, cache.out())
          : krb5_cc_resolve(context, identity_.ticket_cache.c_str(), cache.out());
  if (code == 0) code = FindGrantingTicket(context, *cache, ticket);
  if (code == 0) {
    const Validity theirs = ValidityOf(context, *ticket);
    if (valid() && theirs.end <= validity_.end) return validity_;
    if (Validity::Clock::now() < theirs.end) return own_->StoreTicket(*ticket);
    code = KRB5KRB_AP_ERR_TKT_EXPIRED;
  }
  return Krb5Failure(context, code, "log in from the ticket cache",
                     "run kinit, or add keytab=FILE to the URI");
}

Result<Validity> Login::RenewTicket() {
  krb5_context context = own_->context();
  Principal client(context);
  Creds ticket(context);
  krb5_error_code code = krb5_cc_get_principal(context, own_->cache(), client.out());
  if (code == 0) {
    code = krb5_get_renewed_creds(context, ticket.out(), *client, own_->cache(), nullptr);
  }
  if (code == 0) return own_->StoreTicket(*ticket);
  return Krb5Failure(context, code, "renew its ticket", "run kinit");
}

}  // namespace coldbase::hbase

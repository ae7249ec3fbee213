#include "hbase/web_pages.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <memory>

namespace coldbase::hbase {
namespace {

constexpr std::size_t kMaxPageBytes = std::size_t{4} << 20;
// A large cluster must not use up the file descriptors of the MariaDB server that we run in.
constexpr long kMaxWebConnections = 64;
constexpr int kWebPollMilliseconds = 100;

struct PageTransfer {
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), &curl_easy_cleanup};
  std::string body;
  CURLcode outcome = CURLE_OPERATION_TIMEDOUT;
};

// Returning less than was offered ends the transfer. No exception may pass through libcurl.
std::size_t AppendToPage(char* bytes, std::size_t /*one*/, std::size_t size, void* page) noexcept {
  auto& body = *static_cast<std::string*>(page);
  if (body.size() + size > kMaxPageBytes) return 0;
  try {
    body.append(bytes, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

void ConfigureTransfer(PageTransfer& transfer, const std::string& url) {
  CURL* const handle = transfer.handle.get();
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_PROXY, "");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, &AppendToPage);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer.body);
}

Result<std::string> PageOf(PageTransfer& transfer, const std::string& url) {
  if (transfer.outcome == CURLE_OK) return std::move(transfer.body);
  if (transfer.outcome != CURLE_HTTP_RETURNED_ERROR) {
    return Fail(ErrorCode::kUnreachable,
                fmt::format("{}: {}", url, curl_easy_strerror(transfer.outcome)));
  }
  long status = 0;
  curl_easy_getinfo(transfer.handle.get(), CURLINFO_RESPONSE_CODE, &status);
  return Fail(ErrorCode::kRefused, fmt::format("{}: HTTP status {}", url, status));
}

}  // namespace

Result<std::vector<Result<std::string>>> FetchWebPages(std::span<const std::string> urls,
                                                       Deadline deadline) {
  const auto failed = [] { return Fail(ErrorCode::kInternal, "libcurl could not be set up"); };
  // We never call curl_global_cleanup, since other MariaDB plugins may use libcurl too.
  static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kInitialized != CURLE_OK) return failed();
  const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi(curl_multi_init(),
                                                                    &curl_multi_cleanup);
  if (!multi) return failed();
  curl_multi_setopt(multi.get(), CURLMOPT_MAX_TOTAL_CONNECTIONS, kMaxWebConnections);

  // The transfers must be destroyed before `multi`. Cleaning up a transfer removes it from `multi`.
  std::vector<PageTransfer> transfers(urls.size());
  for (std::size_t i = 0; i < urls.size(); ++i) {
    if (!transfers[i].handle) return failed();
    ConfigureTransfer(transfers[i], urls[i]);
    if (curl_multi_add_handle(multi.get(), transfers[i].handle.get()) != CURLM_OK) return failed();
  }
  for (int running = 0; !deadline.Expired();) {
    if (curl_multi_perform(multi.get(), &running) != CURLM_OK) return failed();
    if (running == 0) break;
    curl_multi_poll(multi.get(), nullptr, 0, kWebPollMilliseconds, nullptr);
  }
  int unread = 0;
  while (const CURLMsg* ended = curl_multi_info_read(multi.get(), &unread)) {
    const auto handle_of = [](const PageTransfer& transfer) { return transfer.handle.get(); };
    std::ranges::find(transfers, ended->easy_handle, handle_of)->outcome = ended->data.result;
  }

  std::vector<Result<std::string>> pages;
  pages.reserve(urls.size());
  for (std::size_t i = 0; i < urls.size(); ++i) pages.push_back(PageOf(transfers[i], urls[i]));
  return pages;
}

}  // namespace coldbase::hbase

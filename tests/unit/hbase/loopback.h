// Blocking sockets on the loopback interface, for standing in for a server.
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "hbase/uri.h"

namespace coldbase::hbase {

class Socket {
 public:
  explicit Socket(int descriptor = ::socket(AF_INET, SOCK_STREAM, 0)) : descriptor_(descriptor) {
    const int on = 1;
    ::setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(descriptor_); }

  // Takes a free port. It refuses connections until Listen, and is silent from then until Accept.
  Endpoint Bind() const {
    sockaddr_in address = Address(0);
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(descriptor_, generic, size) != 0 ||
        ::getsockname(descriptor_, generic, &size) != 0) {
      throw std::system_error(errno, std::generic_category(), "bind");
    }
    return {"127.0.0.1", ntohs(address.sin_port)};
  }

  void Listen() const { ::listen(descriptor_, SOMAXCONN); }

  // Null after Shutdown.
  std::unique_ptr<Socket> Accept() const {
    const int accepted = ::accept(descriptor_, nullptr, nullptr);
    return accepted < 0 ? nullptr : std::make_unique<Socket>(accepted);
  }

  bool Connect(std::uint16_t port) const {
    const sockaddr_in address = Address(port);
    return ::connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  std::optional<std::string> Read(std::size_t size) const {
    std::string bytes(size, '\0');
    if (::recv(descriptor_, bytes.data(), size, MSG_WAITALL) != static_cast<ssize_t>(size)) {
      return std::nullopt;
    }
    return bytes;
  }

  // A failure shows at the next Read.
  void Write(std::string_view bytes) const {
    ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  // Wakes any thread that is blocked on this socket.
  void Shutdown() const { ::shutdown(descriptor_, SHUT_RDWR); }

 private:
  static sockaddr_in Address(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }

  const int descriptor_;
};

}  // namespace coldbase::hbase

#pragma once

#include <functional>
#include <future>
#include <memory>

#include "base/deadline.h"
#include "hbase/fault.h"
#include "hbase/options.h"
#include "hbase/wire.h"

namespace coldbase::hbase {

struct Credentials;

// Sends individual calls to named servers, over pooled connections that one network thread serves.
// The transport never retries. Thread-safe.
class Transport {
 public:
  // Runs on the network thread, and must not block.
  using Callback = std::function<void(Attempt<Reply>)>;

  // A call under way.
  class Pending {
   public:
    // Waits for the reply, until the call's deadline at most. May be called only once.
    Attempt<Reply> Wait();

   private:
    friend class Transport;
    Pending(Endpoint server, Deadline deadline) : server_(std::move(server)), deadline_(deadline) {}

    Endpoint server_;
    Deadline deadline_;
    std::future<Attempt<Reply>> outcome_;
  };

  // Throws std::system_error if a thread or a file descriptor cannot be created.
  Transport(Options options, std::shared_ptr<Credentials> credentials);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  // Fails the calls that are left, without waiting for any server.
  ~Transport();

  // Returns at once. `done` runs by the deadline.
  void Send(const Endpoint& server, Request request, Deadline deadline, Callback done);
  Pending Start(const Endpoint& server, Request request, Deadline deadline);
  Attempt<Reply> Call(const Endpoint& server, Request request, Deadline deadline) {
    return Start(server, std::move(request), deadline).Wait();
  }

  // A call whose reply is one message, with no cells.
  template <typename Message>
  Attempt<Message> Ask(const Endpoint& server, Request request, Deadline deadline) {
    CB_ATTEMPT(const Reply reply, Call(server, std::move(request), deadline));
    return Parse<Message>(server, reply.message);
  }

 private:
  class Network;

  std::unique_ptr<Network> network_;
};

}  // namespace coldbase::hbase

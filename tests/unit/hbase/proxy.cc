#include "hbase/proxy.h"

#include <utility>

#include "base/bytes.h"
#include "hbase/proto/rpc.pb.h"

namespace coldbase::hbase {
namespace {

std::optional<std::string> ReadFrame(const Socket& socket) {
  const auto length = socket.Read(4);
  return length ? socket.Read(ByteReader(*length).Fixed(4)) : std::nullopt;
}

void WriteFrame(const Socket& socket, std::string_view frame) {
  std::string bytes;
  AppendFixed(bytes, frame.size(), 4);
  socket.Write(bytes.append(frame));
}

template <typename Header>
struct Frame {
  explicit Frame(std::string_view bytes) {
    ByteReader reader(bytes);
    header.ParseFromString(std::string(reader.Sized()));
    message = reader.Sized();
    cell_block = reader.rest();
  }

  std::string Encode() {
    if (header.has_cell_block()) header.mutable_cell_block()->set_bytes(cell_block.size());
    std::string bytes;
    AppendSized(bytes, header.SerializeAsString());
    AppendSized(bytes, message);
    return bytes + cell_block;
  }

  Header header;
  std::string message;
  std::string cell_block;
};

std::string ExceptionFrame(std::uint32_t call_id, const std::string& name) {
  const std::string java_class = "org.apache.hadoop.hbase." + name;
  pb::ReplyHeader header;
  header.set_call_id(call_id);
  header.mutable_exception()->set_java_class(java_class);
  header.mutable_exception()->set_stack_trace(java_class + ": staged\n\tat Proxy(Proxy.java:1)\n");
  std::string frame;
  AppendSized(frame, header.SerializeAsString());
  return frame;
}

}  // namespace

struct Proxy::Link {
  void Cut() const {
    client->Shutdown();
    server.Shutdown();
  }

  std::unique_ptr<Socket> client;
  Socket server;
  std::atomic<bool> silent = false;
  std::mutex mutex;  // Guards `injections`, and writes to `client`.
  std::map<std::uint32_t, Injection> injections;
  std::jthread requests;
  std::jthread replies;
};

Proxy::Proxy() = default;

Proxy::~Proxy() {
  for (const auto& [server, listener] : listeners_) listener.socket.Shutdown();
  listeners_.clear();
  for (const auto& link : links_) link->Cut();
  links_.clear();
}

Options Proxy::Route(Options options) {
  options.route = [this](const Endpoint& server) { return AddressFor(server); };
  return options;
}

void Proxy::Inject(Injection injection) {
  const std::lock_guard lock(mutex_);
  injection_ = std::move(injection);
}

bool Proxy::InjectionDone() {
  const std::lock_guard lock(mutex_);
  return injection_.times == 0;
}

void Proxy::SilenceConnections() {
  const std::lock_guard lock(mutex_);
  for (const auto& link : links_) link->silent = true;
}

std::size_t Proxy::Connections() {
  const std::lock_guard lock(mutex_);
  return links_.size();
}

Endpoint Proxy::AddressFor(const Endpoint& server) {
  const std::lock_guard lock(mutex_);
  Listener& listener = listeners_[server];
  if (!listener.thread.joinable()) {
    listener.address = listener.socket.Bind();
    listener.socket.Listen();
    listener.thread = std::jthread(&Proxy::Accept, this, std::cref(listener.socket), server.port);
  }
  return listener.address;
}

void Proxy::Accept(const Socket& listener, std::uint16_t server_port) {
  while (std::unique_ptr<Socket> client = listener.Accept()) {
    auto link = std::make_unique<Link>();
    link->client = std::move(client);
    if (!link->server.Connect(server_port)) continue;
    const std::lock_guard lock(mutex_);
    link->requests = std::jthread(&Proxy::CarryRequests, this, std::ref(*link));
    link->replies = std::jthread(&Proxy::CarryReplies, this, std::ref(*link));
    links_.push_back(std::move(link));
  }
}

void Proxy::CarryRequests(Link& link) {
  link.server.Write(link.client->Read(6).value_or(""));
  if (const auto greeting = ReadFrame(*link.client)) WriteFrame(link.server, *greeting);
  while (const auto bytes = ReadFrame(*link.client)) {
    if (link.silent) continue;
    Frame<pb::RequestHeader> frame(*bytes);
    if (auto injection =
            frame.header.has_priority() ? std::nullopt : TakeInjection(frame.header.method())) {
      const std::lock_guard lock(link.mutex);
      if (!injection->exception.empty()) {
        WriteFrame(*link.client, ExceptionFrame(frame.header.call_id(), injection->exception));
        continue;
      }
      if (injection->edit_request) injection->edit_request(frame.message);
      link.injections[frame.header.call_id()] = std::move(*injection);
    }
    WriteFrame(link.server, frame.Encode());
  }
  link.Cut();
}

void Proxy::CarryReplies(Link& link) {
  while (auto bytes = ReadFrame(link.server)) {
    Frame<pb::ReplyHeader> frame(*bytes);
    const std::lock_guard lock(link.mutex);
    const auto entry = link.injections.extract(frame.header.call_id());
    const Injection injection = entry ? entry.mapped() : Injection();
    if (injection.hang_up) break;
    if (injection.lose_reply || link.silent) continue;
    if (injection.edit_reply) {
      injection.edit_reply(frame.message, frame.cell_block);
      bytes = frame.Encode();
    }
    if (injection.edit_frame) injection.edit_frame(*bytes);
    WriteFrame(*link.client, *bytes);
  }
  link.Cut();
}

std::optional<Injection> Proxy::TakeInjection(std::string_view method) {
  const std::lock_guard lock(mutex_);
  if (injection_.times == 0 || injection_.method != method || injection_.skip-- > 0)
    return std::nullopt;
  --injection_.times;
  return injection_;
}

}  // namespace coldbase::hbase

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <memory>

#include "base/bytes.h"
#include "fuzz/targets.h"
#include "gateway/filter/filter.pb.h"
#include "gateway/filter/filter_string.h"
#include "gateway/thrift/Hbase.h"
#include "gateway/wire/dispatch.h"

namespace coldbase::fuzz {
namespace {

namespace protocol = apache::thrift::protocol;
namespace thrift = gateway::thrift;
using apache::thrift::transport::TMemoryBuffer;
using gateway::Dialect;
using gateway::Framer;

constexpr std::size_t kMaxFuzzedRequestBytes = 3000;

// Two requests, as Thrift's own client writes them.
std::string TwoRequests(Dialect dialect, bool versioned) {
  const auto buffer = std::make_shared<TMemoryBuffer>();
  std::shared_ptr<protocol::TProtocol> writer =
      std::make_shared<protocol::TBinaryProtocol>(buffer, 0, 0, false, versioned);
  if (dialect.compact) writer = std::make_shared<protocol::TCompactProtocol>(buffer);
  std::string bytes;
  const auto take = [&] {
    if (dialect.framed) AppendFixed(bytes, buffer->available_read(), gateway::kFrameHeadBytes);
    bytes += buffer->readAsString(buffer->available_read());
  };
  thrift::HbaseClient client(writer);
  thrift::BatchMutation batch;
  batch.mutations.resize(16);
  client.send_mutateRowsTs("t", {batch}, -1, {{"name", "value"}});
  take();
  thrift::TScan scan;
  scan.__set_columns({"f:a", "g"});
  scan.__set_caching(1000);
  scan.__set_reversed(true);
  client.send_scannerOpenWithScan("t", scan, {});
  take();
  return bytes;
}

// The sizes of the requests, when the bytes arrive `step` at a time.
std::vector<std::size_t> RequestSizes(Framer& framer, std::string_view bytes, std::size_t step) {
  std::vector<std::size_t> sizes;
  for (std::size_t arrived = step;; arrived += step) {
    const Result<std::size_t> size = framer.Measure(bytes.substr(0, arrived));
    if (!size || (*size == 0 && arrived >= bytes.size())) return sizes;
    if (*size == 0) continue;
    Require(*size <= std::min(arrived, bytes.size()), "a request has arrived");
    sizes.push_back(*size);
    bytes.remove_prefix(*size);
    arrived = 0;
  }
}

bool ReadRequests(std::string_view bytes) {
  static thrift::HbaseProcessor processor(std::make_shared<thrift::HbaseNull>());
  apache::thrift::GlobalOutput.setOutputFunction([](const char* /*message*/) {});
  Framer at_once(kMaxFuzzedRequestBytes);
  Framer slowly(kMaxFuzzedRequestBytes);
  const std::vector<std::size_t> sizes = RequestSizes(at_once, bytes, bytes.size());
  Require(sizes == RequestSizes(slowly, bytes, 1), "it does not matter how the bytes arrive");
  if (!at_once.dialect()) return false;
  for (const std::size_t size : sizes) {
    const std::string reply = Dispatch(processor, *at_once.dialect(), bytes.substr(0, size));
    Require(Framer(SIZE_MAX).Measure(reply) == reply.size(), "a reply is one whole message");
    bytes.remove_prefix(size);
  }
  if (bytes.size() > gateway::kFrameHeadBytes) RefuseRequest(*at_once.dialect(), bytes, "no");
  return bytes.empty();
}

bool ReadFilter(std::string_view text) {
  const Result<hbase::Filter> filter = gateway::ParseFilter(text);
  Require(filter || filter.Is(ErrorCode::kInvalidArgument), "a fault is the caller's");
  if (!filter) return false;
  Require(gateway::pb::Wrapper().ParseFromString(filter->content), "a filter is a message");
  const auto enclosed = gateway::ParseFilter(" (" + std::string(text) + ") ");
  Require(!enclosed || enclosed->content == filter->content, "brackets change nothing");
  return true;
}

}  // namespace

Target RequestTarget() {
  return {"request",
          ReadRequests,
          {TwoRequests({false, false}, true), TwoRequests({true, false}, true),
           TwoRequests({false, true}, true), TwoRequests({true, true}, true),
           TwoRequests({false, false}, false), TwoRequests({true, false}, false)}};
}

Target FilterTarget() {
  return {"filter",
          ReadFilter,
          {"(PrefixFilter('it''s') AND PageFilter(10)) OR SKIP ValueFilter(!=, 'substring:a')",
           "WHILE RowFilter(<=, 'binaryprefix:r') AND KeyOnlyFilter(true) AND FirstKeyOnlyFilter()",
           "SingleColumnValueFilter('f', 'q', =, 'regexstring:^a', true, false)",
           "DependentColumnFilter('f', 'q', false, >, 'binary:1') OR TimestampsFilter(1, 2)",
           "ColumnRangeFilter('', true, 'b', false) AND ColumnPaginationFilter(1, 0)",
           "MultipleColumnPrefixFilter('a', 'b') AND ColumnCountGetFilter(3)"}};
}

}  // namespace coldbase::fuzz

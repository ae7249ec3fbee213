// A table's partitions as a sequence of periods, from which later periods can be derived.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/schema.h"
#include "tiering/plan/partition_namer.h"
#include "tiering/plan/scale.h"

namespace coldbase::tiering {

// A partition that holds a period of time. Its times are instants or civil, as the Scale's are.
struct Period {
  std::string name;
  std::vector<std::int64_t> values;  // A list, or the one bound of a range.
  Time start = 0;
  Time end = 0;
  sql::Size size;
};

// It reads no clock, and uses no time zone of the machine on which the command runs.
class Scheme {
 public:
  // Without `length`, periods are as long as the latest ones. The zone must outlive the scheme.
  static Result<Scheme> Of(const sql::Table& table, const sql::Partitioning& partitioning,
                           const Zone& server_zone, std::optional<Span> length,
                           std::optional<TimeUnit> unit);

  const Scale& scale() const { return scale_; }
  bool is_list() const { return list_; }
  // The periods in order of time. The catch-all and the partitions for NULL and zero dates are not
  // among them.
  const std::vector<Period>& periods() const { return periods_; }
  // The MAXVALUE or DEFAULT partition, or a partition whose bound is too far ahead to end a period.
  const std::optional<sql::Partition>& catch_all() const { return catch_all_; }
  // The length of a period. It is an error if the length was not given and cannot be inferred.
  const Result<Span>& length() const { return length_; }

  // These convert between the server's wall clock and the scale's kind of time.
  Time FromCivil(Time civil, Span shift = {}) const;
  Time ToCivil(Time time) const;

  // The periods that have to be added so that every time from `now` through `horizon` has one. A
  // catch-all is also split for the time since the last period.
  Result<std::vector<Period>> Missing(Time now, Time horizon) const;

  // Returns the text that follows VALUES in the partition's definition.
  std::string Bound(const Period& period) const;
  std::string Bound(const sql::Partition& partition) const;
  // Parses the result of Bound. Returns nullopt if it does not fit the table's partitioning.
  std::optional<Period> Read(const std::string& name, const std::string& bound) const;

 private:
  Scheme(Scale scale, bool list, const Zone& server_zone);

  std::optional<Period> ParsePeriod(const std::string& name, const std::string& description) const;
  void ChooseZone(std::optional<Span> length);
  std::optional<Span> LengthOf(Time start, Time end) const;
  Result<Span> InferLength() const;
  PartitionNamer Namer(Span length) const;
  // The `count`th boundary after `anchor`.
  Time Step(Time anchor, Span length, std::int64_t count) const;
  Result<std::vector<std::int64_t>> ValuesOf(Time start, Time end) const;

  Scale scale_;
  bool list_;
  const Zone* server_zone_;
  std::shared_ptr<const Zone> own_zone_;
  const Zone* zone_;  // The zone in which the periods start at round times.
  std::vector<std::string> names_;
  std::vector<Period> periods_;
  std::optional<sql::Partition> catch_all_;
  Result<Span> length_;
};

}  // namespace coldbase::tiering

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

// A partition that holds a period of time, which is in the scale's own kind of time.
struct Period {
  std::string name;
  std::vector<std::int64_t> values;  // A list, or the one bound of a range.
  Time start = 0;
  Time end = 0;
  sql::Size size;
};

// A table's partitions as a calendar. It depends on no clock or time zone but the server's.
class Scheme {
 public:
  // Without `length`, periods are as long as the latest ones. The zone must outlive the scheme.
  static Result<Scheme> Of(const sql::Table& table, const sql::Partitioning& partitioning,
                           const Zone& server_zone, std::optional<Span> length);

  const Scale& scale() const { return scale_; }
  bool is_list() const { return list_; }
  // In order of time. Partitions for NULL, zero dates and the rest are not among them.
  const std::vector<Period>& periods() const { return periods_; }
  // The MAXVALUE or DEFAULT partition, or one that reaches as far.
  const std::optional<sql::Partition>& catch_all() const { return catch_all_; }
  // Fails if the periods show no rhythm.
  const Result<Span>& length() const { return length_; }

  // Between the server's wall clock and the scale's time.
  Time FromCivil(Time civil, Span shift = {}) const;
  Time ToCivil(Time time) const;

  // The periods that have to be added so that every time from `now` through `horizon` has one. A
  // catch-all is also split for the time since the last period.
  Result<std::vector<Period>> Missing(Time now, Time horizon) const;

  // What follows VALUES in the partition's definition.
  std::string Bound(const Period& period) const;
  std::string Bound(const sql::Partition& partition) const;
  // The reverse. Nullopt if it does not fit the table's partitioning.
  std::optional<Period> Read(const std::string& name, const std::string& bound) const;

 private:
  Scheme(Scale scale, bool list, const Zone& server_zone);

  std::optional<Period> Dated(const std::string& name, const std::string& description) const;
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
  const Zone* zone_;  // The one in which the periods are round.
  std::vector<std::string> names_;
  std::vector<Period> periods_;
  std::optional<sql::Partition> catch_all_;
  Result<Span> length_;
};

}  // namespace coldbase::tiering

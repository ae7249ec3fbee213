#include "tiering/plan/scheme.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "support/result_matchers.h"

namespace coldbase::tiering {
namespace {

using testing::HasSubstr;

Time At(std::string_view text) { return Must(ParseTime(text)); }

// Central Europe in 2016.
class Berlin final : public Zone {
 public:
  Time ToCivil(Time instant) const override {
    return instant + (instant >= spring_ && instant < autumn_ ? 2 : 1) * kHour;
  }
  Time ToInstant(Time civil) const override {
    if (ToCivil(civil - 2 * kHour) == civil) return civil - 2 * kHour;
    return ToCivil(civil - kHour) == civil ? civil - kHour : spring_;
  }

 private:
  const Time spring_ = At("2016-03-27 01:00");
  const Time autumn_ = At("2016-10-30 01:00");
};

struct Layout {
  std::string method;
  std::string expression;
  std::string partitions;  // "name=description", with semicolons.
  std::string unit;
};

// The partitions that are missing through `horizon`, in the same form, or the error.
std::string Missing(const Layout& layout, std::string_view horizon, const Zone& zone = Zone(),
                    std::optional<Span> length = std::nullopt) {
  sql::Table table;
  table.columns = {{.name = "t", .base_type = "datetime", .kind = sql::Kind::kDate},
                   {.name = "d`y", .base_type = "date", .kind = sql::Kind::kDate},
                   {.name = "ts", .kind = sql::Kind::kTimestamp},
                   {.name = "n", .kind = sql::Kind::kInteger}};
  sql::Partitioning partitioning{.method = layout.method, .expression = layout.expression};
  for (const std::string& text : Split(layout.partitions, ';')) {
    const auto halves = Split(text, '=');
    partitioning.partitions.push_back({halves.at(0), halves.at(1)});
  }
  std::optional<TimeUnit> unit;
  if (!layout.unit.empty()) unit = Must(TimeUnit::Parse(layout.unit));
  const Result<Scheme> scheme = Scheme::Of(table, partitioning, zone, length, unit);
  if (!scheme) return scheme.error().message;
  const Time end = scheme->FromCivil(At(horizon));
  const auto missing =
      scheme->Missing(scheme->periods().empty() ? end : scheme->periods()[0].end, end);
  if (!missing) return missing.error().message;
  return Join(*missing, "; ", [&](const Period& period) {
    return period.name + '=' +
           Join(period.values, ",", [&](auto one) { return scheme->scale().Spell(one); });
  });
}

TEST(Scheme, GoesOnWithEachFormOfMonths) {
  constexpr const char* kDigits = "year(`t`) * 100 + month(`t`)";
  EXPECT_EQ(Missing({"LIST", kDigits, "p201612=201612"}, "2017-02-01"),
            "p201701=201701; p201702=201702");
  EXPECT_EQ(Missing({"RANGE", "((year(`t`) * 100) + month(`t`))", "p201611=201612; p201612=201613"},
                    "2017-01-09"),
            "p201701=201702");
  EXPECT_EQ(Missing({"LIST", "extract(year_month from `t`)",
                     "y2016q4=201610,201611,201612; rest=DEFAULT"},
                    "2017-01-01"),
            "y2017q1=201701,201702,201703");
  EXPECT_EQ(Missing({"RANGE", "to_days(`t`)", "bad=0; jan16=736360; feb16=736389; top=MAXVALUE"},
                    "2016-03-31"),
            "mar16=736420");
  EXPECT_EQ(Missing({"RANGE COLUMNS", "`d``y`", "p_2016_01='2016-02-01'"}, "2016-02-01"),
            "p_2016_02='2016-03-01'");
  EXPECT_EQ(Missing({"RANGE", "`n`", "p201611=201612; p201612=201701"}, "2017-01-01"),
            "p201701=201702");
}

TEST(Scheme, GoesOnWithYearsWeeksDaysAndHours) {
  EXPECT_EQ(Missing({"RANGE", "year(`t`)", "old=2016"}, "2016-01-01"), "p2016=2017");
  EXPECT_EQ(Missing({"LIST", "yearweek(`t`,3)", "w201552=201552"}, "2016-01-04"),
            "w201553=201553; w201601=201601");
  EXPECT_EQ(Missing({"RANGE COLUMNS", "`t`", "p20160222='2016-02-29'; p20160229='2016-03-07'"},
                    "2016-03-07"),
            "p20160307='2016-03-14'");
  EXPECT_EQ(Missing({"RANGE", "`n`", "p20160227=20160228; p20160228=20160229"}, "2016-03-01"),
            "p20160229=20160301; p20160301=20160302");
  EXPECT_EQ(
      Missing({"RANGE", "to_seconds(`t`)", "p2016123122=63650444400; p2016123123=63650448000"},
              "2017-01-01"),
      "p2017010100=63650451600");
  EXPECT_EQ(Missing({"RANGE", "`n`", "p2016_01_01=1451692800000; p2016_01_02=1451779200000"},
                    "2016-01-03"),
            "p2016_01_03=1451865600000");
}

TEST(Scheme, TakesAHugeLastBoundForACatchAll) {
  for (const char* top : {"2147483647", "4294967295", "9999999999", "9223372036854775807"}) {
    EXPECT_EQ(
        Missing({"RANGE", "`n`", std::string("p202101=1612137600; p202102=1614556800; top=") + top},
                "2021-03-01"),
        "p202103=1617235200")
        << top;
  }
  for (const char* top : {"99999999", "99991231"}) {
    EXPECT_EQ(
        Missing({"RANGE", "`n`", std::string("p202101=20210201; p202102=20210301; top=") + top},
                "2021-03-01"),
        "p202103=20210401")
        << top;
  }
}

TEST(Scheme, GoesOnWithArithmeticOnAnInteger) {
  EXPECT_EQ(
      Missing({"RANGE", "`n` DIV 1000", "p202101=1612137600; p202102=1614556800"}, "2021-03-01"),
      "p202103=1617235200");
  EXPECT_EQ(Missing({"RANGE", "`n` DIV 86400", "p20210130=18658; p20210131=18659"}, "2021-02-01"),
            "p20210201=18660");
  EXPECT_EQ(Missing({"LIST", "`n` DIV 100", "p202111=202111; p202112=202112"}, "2022-01-01"),
            "p202201=202201");
  EXPECT_EQ(Missing({"RANGE", "`n`", "p202101=1612137600000000000; p202102=1614556800000000000"},
                    "2021-03-01"),
            "p202103=1617235200000000000");
  EXPECT_EQ(
      Missing({"RANGE", "`n`", "p202101=20210201000000; p202102=20210301000000"}, "2021-03-01"),
      "p202103=20210401000000");
}

TEST(Scheme, TakesTheUnitThatItIsGivenIfTheBoundsArePlausible) {
  Layout uneven{"RANGE", "`n`", "old=1600000001; p202101=1612137600; p202102=1614556800"};
  EXPECT_THAT(Missing(uneven, "2021-03-01"), HasSubstr("`time_unit`"));
  uneven.unit = "Seconds";
  EXPECT_EQ(Missing(uneven, "2021-03-01"), "p202103=1617235200");
  uneven.unit = "milliseconds";
  EXPECT_THAT(Missing(uneven, "2021-03-01"), HasSubstr("not times if `n` holds milliseconds"));
}

TEST(TimeUnit, IsInferredFromValuesOnlyIfOneFits) {
  const auto unit = [](const std::vector<std::int64_t>& values, const char* latest = "2027-01-01") {
    const auto found = TimeUnit::Explaining(values, At(latest));
    return found ? found->name() : "";
  };
  EXPECT_EQ(unit({1612137601, 1700000000}), "seconds");
  EXPECT_EQ(unit({1612137601123}), "milliseconds");
  EXPECT_EQ(unit({20210228, 20211231}), "YYYYMMDD");
  EXPECT_EQ(unit({202102}), "YYYYMM");
  EXPECT_EQ(unit({2021022823}), "YYYYMMDDhh");
  EXPECT_EQ(unit({2021022823}, "2040-01-01"), "");
  EXPECT_EQ(unit({20210230}), "");
  EXPECT_EQ(unit({1, 2, 3}), "");
  EXPECT_EQ(unit({1612137601, 1612137601123}), "");
  EXPECT_EQ(unit({}), "");
}

TEST(Scheme, FollowsNames) {
  const auto after = [](const std::string& first, const std::string& second) {
    return Missing({"RANGE COLUMNS", "`t`", first + "='2016-11-01'; " + second + "='2016-12-01'"},
                   "2017-01-01");
  };
  EXPECT_EQ(after("lt20161101", "lt20161201"), "lt20170101='2017-01-01'; lt20170201='2017-02-01'");
  EXPECT_EQ(after("to20161031", "to20161130"), "to20161231='2017-01-01'; to20170131='2017-02-01'");
  EXPECT_EQ(after("y2016m10", "y2016m11"), "y2016m12='2017-01-01'; y2017m01='2017-02-01'");
  EXPECT_EQ(after("OCT_2016", "NOV_2016"), "DEC_2016='2017-01-01'; JAN_2017='2017-02-01'");
  EXPECT_EQ(after("p08", "p09"), "p10='2017-01-01'; p11='2017-02-01'");
  EXPECT_EQ(after("autumn", "late"), "p201612='2017-01-01'; p201701='2017-02-01'");
}

TEST(Scheme, FillsHolesInAList) {
  EXPECT_EQ(Missing({"LIST", "year(`t`)", "p2016=2016; p2018=2018; none=NULL"}, "2019-01-01"),
            "p2017=2017; p2019=2019");
}

TEST(Scheme, KeepsToMidnightAcrossAClockChange) {
  const Layout local{"RANGE", "unix_timestamp(`ts`)", "p20161028=1477692000; p20161029=1477778400"};
  EXPECT_EQ(Missing(local, "2016-10-31", Berlin()), "p20161030=1477868400; p20161031=1477954800");
  // A server in another zone keeps the offset, and so leaves no gap.
  EXPECT_EQ(Missing(local, "2016-10-30 23:00"), "p20161030=1477864800; p20161031=1477951200");
  const Layout utc{"RANGE", "unix_timestamp(`ts`)", "p20161028=1477699200; p20161029=1477785600"};
  EXPECT_EQ(Missing(utc, "2016-10-30 12:00", Berlin()), "p20161030=1477872000");
}

TEST(Scheme, NamesARepeatedHourTwice) {
  EXPECT_EQ(
      Missing({"RANGE", "unix_timestamp(`ts`)", "p2016103000=1477782000; p2016103001=1477785600"},
              "2016-10-30 03:00", Berlin()),
      "p2016103002=1477789200; p2016103002_2=1477792800; p2016103003=1477796400");
}

TEST(Scheme, RefusesWhatIsNotACalendar) {
  for (const Layout& layout :
       std::vector<Layout>{{"LIST", "month(`t`)", "jan=1"},
                           {"HASH", "year(`t`)", "p0="},
                           {"RANGE", "`n`", "p0=1000000; p1=2000000"},
                           {"RANGE", "`n`", "p0=1000000000; p1=2000000000"},
                           {"RANGE", "year(`t`) + `n`", "p0=2016"},
                           {"RANGE", "year(`t`) * 10 + month(`t`)", "p0=20161"},
                           {"RANGE COLUMNS", "`t`,`n`", "p0='2016-01-01',1"}}) {
    EXPECT_THAT(Missing(layout, "2017-01-01"), HasSubstr("not periods of time"))
        << layout.expression;
  }
}

TEST(Scheme, AsksForThePeriodWhenItCannotTell) {
  const Layout lone{"RANGE", "to_days(`t`)", "old=736360"};
  EXPECT_THAT(Missing(lone, "2016-02-01"), HasSubstr("period = "));
  EXPECT_EQ(Missing(lone, "2016-02-01", Zone(), Span{1, Unit::kMonths}), "p201602=736389");
  EXPECT_THAT(Missing(lone, "2016-02-01", Zone(), Span{1, Unit::kHours}),
              HasSubstr("cannot end a period"));
  EXPECT_THAT(Missing(lone, "2116-02-01", Zone(), Span{1, Unit::kDays}), HasSubstr("8192"));
}

TEST(Calendar, ReadsTimesYearFirst) {
  for (const char* text :
       {"2017-02-01 08:30", "2017/2/1 8:30:00", " 2017-02-01T08:30:00.000", "20170201083000"}) {
    EXPECT_EQ(At(text), 1'485'937'800) << text;
  }
  for (const char* text :
       {"", "01/02/2017", "2017-02-30", "2017-02", "2017-02-01 08:30+08:00", "2017-02-01 24:00"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(Calendar, AddsMonthsWithoutOverflowingOne) {
  EXPECT_EQ(ShowTime(Add(At("2016-03-31 10:00"), Must(Span::Parse("1 Month")) * -1)),
            "2016-02-29 10:00:00");
  EXPECT_EQ(Must(Span::Parse("2WEEKS")), (Span{14, Unit::kDays}));
  for (const char* text : {"12", "month", "-1 day", "1.5 years", "3m", "1001 years"})
    EXPECT_FALSE(Span::Parse(text)) << text;
}

TEST(NamePattern, MatchesOnlyWholeNames) {
  const NamePattern pattern("access_%Y%m");
  EXPECT_EQ(pattern.Match("access_201602"), At("2016-02-01"));
  for (const char* name :
       {"access_201613", "access_2016021", "access_201602_cold", "excess_201602", "access_"}) {
    EXPECT_EQ(pattern.Match(name), std::nullopt) << name;
  }
}

}  // namespace
}  // namespace coldbase::tiering

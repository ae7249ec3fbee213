#include "mariadb/pushdown/predicate.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "mariadb/pushdown/allowed_items.h"

namespace coldbase::mariadb {
namespace {

constexpr int kMaxConditionDepth = 16;
// The server compares a TIMESTAMP in local time, which jumps back at a clock change. This is an
// upper bound on such a jump.
constexpr std::uint64_t kClockChangeSeconds = 86'400;

// To rule out a block by its zone map, a column's stored integers and the query's constants are
// converted to points on one number line. The scale says which conversion a column needs. With
// kNone there is no conversion, so the block's least and greatest values are of no use.
enum class Scale : std::uint8_t { kNone, kNumber, kDate, kDatetime, kTimestamp };

Scale ScaleOf(const Field& field) {
  switch (field.real_type()) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_NEWDECIMAL:
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return Scale::kNumber;
    case MYSQL_TYPE_NEWDATE:
      return Scale::kDate;
    case MYSQL_TYPE_DATETIME2:
      return Scale::kDatetime;
    case MYSQL_TYPE_TIMESTAMP2:
      return Scale::kTimestamp;
    default:
      return Scale::kNone;
  }
}

// Notices whether evaluating a constant gives a warning. A literal's warning is kept from the
// client, since the server gives it again when it compares a row. Any other constant may be cached
// and so warn only this once, and its warning is let through.
class WarningWatch final : public Internal_error_handler {
 public:
  WarningWatch(THD* thd, const Item& constant)
      : thd_(thd), mutes_(constant.type() == Item::CONST_ITEM) {
    thd->push_internal_handler(this);
  }
  WarningWatch(const WarningWatch&) = delete;
  WarningWatch& operator=(const WarningWatch&) = delete;
  ~WarningWatch() override { thd_->pop_internal_handler(); }

  bool handle_condition(THD* /*thd*/, uint /*code*/, const char* /*state*/,
                        Sql_condition::enum_warning_level* /*level*/, const char* /*message*/,
                        Sql_condition** /*condition*/) override {
    heard_ = true;
    return mutes_;
  }
  bool heard() const { return heard_; }

 private:
  THD* thd_;
  bool mutes_;
  bool heard_ = false;
};

// Tests a stored value by putting it into the field and having the server evaluate the comparison.
// As the value rises, the result can change only at one of the comparison's constants. So all
// values in a range that contains no constant have the same result.
class Comparison final : public db::ValueTest {
 public:
  Comparison(Item_func& function, Item& subject, Field& field, const table::FieldCodec& codec)
      : function_(function),
        subject_(subject),
        field_(field),
        codec_(codec),
        scale_(ScaleOf(field)) {}

  // Converts the constants to points, for AcceptsAll. Returns false if a constant gives a warning.
  // The comparison is then not pushed down, because only the server knows how often to warn.
  bool LocateConstants() {
    if (scale_ == Scale::kNone) return true;
    THD* const thd = field_.table->in_use;
    for (Item* argument : std::span(function_.arguments(), function_.argument_count())) {
      if (argument == &subject_) continue;
      const WarningWatch watch(thd, *argument);
      constants_.push_back(PointOf(*argument));
      if (watch.heard()) return false;
    }
    std::ranges::sort(constants_);
    return true;
  }

  bool Accepts(const format::Value& value) override {
    // A value that does not fit is left for the row's reader to report.
    return WithValue(value, [this] { return function_.val_bool(); }).value_or(true);
  }

  std::optional<bool> AcceptsAll(std::uint64_t min, std::uint64_t max) override {
    if (scale_ == Scale::kNone) return std::nullopt;
    const auto low = PointBeyond(min, -1);
    const auto high = PointBeyond(max, 1);
    if (!low || !high) return std::nullopt;
    const auto next = std::ranges::lower_bound(constants_, *low);
    if (next != constants_.end() && *next <= *high) return std::nullopt;
    return Accepts(format::Value::Integer(min));
  }

 private:
  // Asks `question` while the field has this value. The record is then restored, since the server
  // may still need the row that was in it.
  template <typename Question>
  auto WithValue(const format::Value& value, Question question)
      -> std::optional<decltype(question())> {
    saved_.assign(field_.ptr, field_.ptr + field_.pack_length());
    const uchar nulls = field_.null_ptr == nullptr ? 0 : *field_.null_ptr;
    std::optional<decltype(question())> answer;
    if (codec_.Write(value, field_.table->record[0])) answer = question();
    std::ranges::copy(saved_, field_.ptr);
    if (field_.null_ptr != nullptr) *field_.null_ptr = nulls;
    return answer;
  }

  double PointOf(Item& item) const {
    if (scale_ == Scale::kNumber) {
      // For some constants val_real ignores unsigned_flag, and would make a large value negative.
      const bool is_unsigned = item.unsigned_flag && item.cmp_type() == INT_RESULT;
      return is_unsigned ? static_cast<double>(item.val_uint()) : item.val_real();
    }
    constexpr longlong kPackedDay = 24LL * 60 * 60 * 1'000'000;
    const longlong packed = item.val_datetime_packed(field_.table->in_use);
    return static_cast<double>(scale_ == Scale::kDate ? packed - packed % kPackedDay : packed);
  }

  // Returns a point below a stored value if `side` is -1, or above it if `side` is 1. The margin
  // covers any rounding or clock change in the server's comparison.
  std::optional<double> PointBeyond(std::uint64_t stored, int side) {
    if (scale_ == Scale::kTimestamp) {
      const std::size_t fraction_bits = std::size_t{8} * (codec_.column().width - 4);
      const std::uint64_t seconds = stored >> fraction_bits;
      if (seconds <= kClockChangeSeconds || seconds >= TIMESTAMP_MAX_VALUE - kClockChangeSeconds)
        return std::nullopt;
      stored += side * (kClockChangeSeconds << fraction_bits);
    }
    const auto point =
        WithValue(format::Value::Integer(stored), [this] { return PointOf(subject_); });
    if (!point || scale_ != Scale::kNumber) return point;
    const double relative_error = field_.real_type() == MYSQL_TYPE_FLOAT ? 1e-6 : 1e-12;
    return *point + side * (0.5 + std::abs(*point) * relative_error);
  }

  Item_func& function_;
  Item& subject_;
  Field& field_;
  const table::FieldCodec& codec_;
  const Scale scale_;
  std::vector<double> constants_;
  std::vector<uchar> saved_;
};

// Whether the server converts the constant to the column's type. If it converts the column's values
// instead, each row may give a warning, and the values need not keep their order.
bool ComparesInColumnType(const Item_func& function, const Field& field, const Item& constant) {
  const bool text = field.cmp_type() == STRING_RESULT;
  if (function.functype() == Item_func::LIKE_FUNC) return text;
  if (text) return constant.cmp_type() == STRING_RESULT;
  // If the constant has a plugin type such as UUID, the server converts the column to that type.
  if (constant.type_handler()->type_collection() != type_handler_long_blob.type_collection())
    return false;
  return field.cmp_type() == TIME_RESULT || constant.cmp_type() != TIME_RESULT;
}

std::optional<db::Condition> TranslateComparison(const ScannedIndex& index, Item_func& function) {
  const std::span arguments(function.arguments(), function.argument_count());
  const auto subject =
      std::ranges::find_if(arguments, [](Item* item) { return !item->const_item(); });
  Field* const field = subject == arguments.end() ? nullptr : index.FieldOf(*subject);
  if (field == nullptr) return std::nullopt;
  for (Item* other : arguments) {
    if (other == *subject) continue;
    if (!IsAllowedConstant(*other) || !ComparesInColumnType(function, *field, *other))
      return std::nullopt;
  }
  auto test = std::make_unique<Comparison>(function, **subject, *field,
                                           index.mapping.fields[field->field_index]);
  if (!test->LocateConstants()) return std::nullopt;
  return db::Condition::Test(index.ColumnOf(*field), std::move(test));
}

// Returns nullopt unless every part of the expression can be translated.
std::optional<db::Condition> TranslateWhole(const ScannedIndex& index, Item& item, int depth) {
  if (IsComparison(item)) return TranslateComparison(index, static_cast<Item_func&>(item));
  const bool all = IsExactly<Item_cond_and>(item);
  if (depth == kMaxConditionDepth || !(all || IsExactly<Item_cond_or>(item))) return std::nullopt;
  std::vector<db::Condition> parts;
  for (Item& argument : *static_cast<Item_cond&>(item).argument_list()) {
    std::optional<db::Condition> part = TranslateWhole(index, argument, depth + 1);
    if (!part) return std::nullopt;
    parts.push_back(std::move(*part));
  }
  return all ? db::Condition::AllOf(std::move(parts)) : db::Condition::AnyOf(std::move(parts));
}

}  // namespace

Field* ScannedIndex::FieldOf(Item* item) const {
  const Item_field* const column = AsColumn(*item);
  if (column == nullptr || item->used_tables() != table.map) return nullptr;
  Field* const field = column->field;
  if (field->table != &table || table.field[field->field_index] != field) return nullptr;
  return ColumnOf(*field) == table::kNoColumn || !field->stored_in_db() ? nullptr : field;
}

db::Condition TranslateWhere(const ScannedIndex& index, Item* where, std::vector<Item*>& rest) {
  std::vector<db::Condition> parts;
  std::vector<Item*> pending;
  if (where != nullptr) pending.push_back(where);
  for (std::size_t i = 0; i < pending.size(); ++i) {
    Item& item = *pending[i];
    if (IsExactly<Item_cond_and>(item)) {
      for (Item& part : *static_cast<Item_cond&>(item).argument_list()) pending.push_back(&part);
    } else if (std::optional<db::Condition> part = TranslateWhole(index, item, 0)) {
      parts.push_back(std::move(*part));
    } else {
      rest.push_back(&item);
    }
  }
  return db::Condition::AllOf(std::move(parts));
}

}  // namespace coldbase::mariadb

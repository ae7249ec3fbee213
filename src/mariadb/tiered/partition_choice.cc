#include "mariadb/tiered/partition_choice.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string>

namespace coldbase::mariadb {
namespace {

bool SameColumnValue(const part_column_list_val& one, const part_column_list_val& other) {
  return one.item_expression != nullptr && other.item_expression != nullptr &&
         one.item_expression->eq(other.item_expression, true);
}

bool HasListValue(partition_info& scheme, const part_elem_value& wanted) {
  const auto is_wanted = [&](const part_elem_value& value) {
    if (!scheme.column_list) return value.value == wanted.value;
    return std::ranges::equal(std::span(value.col_val_array, scheme.num_columns),
                              std::span(wanted.col_val_array, scheme.num_columns), SameColumnValue);
  };
  for (partition_element& partition : scheme.partitions) {
    for (const part_elem_value& value : partition.list_val_list) {
      if (is_wanted(value)) return true;
    }
  }
  return false;
}

}  // namespace

bool HasAllListValues(partition_info& after, partition_info& before) {
  bool has_null = false;
  for (const partition_element& partition : after.partitions) {
    if (partition.max_value) return true;  // It is the DEFAULT partition.
    has_null = has_null || partition.has_null_value;
  }
  for (partition_element& partition : before.partitions) {
    if (partition.max_value || (partition.has_null_value && !has_null)) return false;
    for (const part_elem_value& value : partition.list_val_list) {
      if (!HasListValue(after, value)) return false;
    }
  }
  return true;
}

std::optional<std::uint32_t> PartitionOf(TABLE& table, const uchar* record) {
  if (table.part_info == nullptr) return 0;
  // The expression gave its warnings when the row was inserted.
  Dummy_error_handler quiet;
  table.in_use->push_internal_handler(&quiet);
  uint32 partition = 0;
  const int error = get_part_for_buf(record, table.record[0], table.part_info, &partition);
  table.in_use->pop_internal_handler();
  return error == 0 ? std::optional(partition) : std::nullopt;
}

// For RANGE partitions by a rising function of one column.
class PartitionChoice::RangeTest final : public db::ValueTest {
 public:
  RangeTest(const PartitionChoice& choice, const table::RowMapping& mapping, std::uint32_t field)
      : choice_(choice),
        codec_(mapping.fields[field]),
        is_date_(!mapping.spec->column(field).is_integer()),
        record_(mapping.spec->default_record) {}

  bool Accepts(const format::Value& value) override {
    const std::optional<std::uint32_t> partition = PartitionWith(value);
    return !partition || choice_.chosen_[*partition];
  }

  // For a date such as 2024-00-00 the function may be NULL, which belongs in the first partition.
  std::optional<bool> AcceptsAll(std::uint64_t min, std::uint64_t max) override {
    const auto first = PartitionWith(format::Value::Integer(min));
    const auto last = PartitionWith(format::Value::Integer(max));
    const std::vector<bool>& chosen = choice_.chosen_;
    if (!first || !last || *first > *last || (is_date_ && (chosen.front() || *last == 0)))
      return std::nullopt;
    const auto end = chosen.begin() + *last + 1;
    return std::find(chosen.begin() + *first, end, true) == end ? std::optional(false)
                                                                : std::nullopt;
  }

 private:
  std::optional<std::uint32_t> PartitionWith(const format::Value& value) {
    auto* const record = reinterpret_cast<uchar*>(record_.data());
    return codec_.Write(value, record) ? PartitionOf(*choice_.table_, record) : std::nullopt;
  }

  const PartitionChoice& choice_;
  const table::FieldCodec& codec_;
  const bool is_date_;
  std::string record_;
};

PartitionChoice PartitionChoice::ToRead(TABLE& table) {
  PartitionChoice choice(table);
  const MY_BITMAP& read = table.part_info->read_partitions;
  for (uint partition = 0; partition < read.n_bits; ++partition)
    choice.chosen_.push_back(bitmap_is_set(&read, partition));
  return choice;
}

PartitionChoice PartitionChoice::Named(TABLE& table, List<const char>& names,
                                       bool subpartitions_too) {
  const auto is_named = [&](const partition_element& partition) {
    List_iterator_fast<const char> each(names);
    while (const char* name = each++) {
      if (HasName(partition, name)) return true;
    }
    return false;
  };
  PartitionChoice choice(table);
  for (partition_element& partition : table.part_info->partitions) {
    if (partition.subpartitions.is_empty()) choice.chosen_.push_back(is_named(partition));
    for (const partition_element& subpartition : partition.subpartitions)
      choice.chosen_.push_back(is_named(partition) ||
                               (subpartitions_too && is_named(subpartition)));
  }
  return choice;
}

bool PartitionChoice::Contains(const uchar* record) const {
  const std::optional<std::uint32_t> partition = PartitionOf(*table_, record);
  return partition && chosen_[*partition];
}

db::Condition PartitionChoice::ToCondition(const table::RowMapping& mapping,
                                           std::uint32_t index) const {
  partition_info& scheme = *table_->part_info;
  if (scheme.part_type != RANGE_PARTITION || scheme.is_sub_partitioned() ||
      scheme.num_part_fields != 1 ||
      (!scheme.column_list && scheme.part_expr->get_monotonicity_info() == NON_MONOTONIC)) {
    return db::Condition::AllOf({});
  }
  const std::uint32_t field = scheme.part_field_array[0]->field_index;
  const table::Column& described = mapping.spec->column(field);
  const std::uint32_t column = mapping.indexes[index].column_of_field[field];
  if (column == table::kNoColumn || !(described.is_integer() || described.is_temporal()))
    return db::Condition::AllOf({});
  return db::Condition::Test(column, std::make_unique<RangeTest>(*this, mapping, field));
}

}  // namespace coldbase::mariadb

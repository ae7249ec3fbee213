#include "sql_client/result_column.h"

#include <mysql.h>

namespace coldbase::sql {
namespace {

constexpr unsigned kBinaryCollation = 63;

ResultColumn::Type TypeOfField(const MYSQL_FIELD& field) {
  using enum ResultColumn::Type;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
      return kTiny;
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
      return kInteger;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
      return kDecimal;
    case MYSQL_TYPE_FLOAT:
      return kFloat;
    case MYSQL_TYPE_DOUBLE:
      return kDouble;
    case MYSQL_TYPE_BIT:
      return kBit;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
      return kDate;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return kDateTime;
    case MYSQL_TYPE_TIME:
      return kTime;
    case MYSQL_TYPE_JSON:
    case MYSQL_TYPE_NULL:
      return kText;
    default:
      if (field.charsetnr == kBinaryCollation) return kBytes;
      return (field.flags & (ENUM_FLAG | SET_FLAG)) != 0 ? kChoice : kText;
  }
}

}  // namespace

ResultColumn ResultColumn::From(const st_mysql_field& field) {
  const MARIADB_CHARSET_INFO* character_set = mariadb_get_charset_by_nr(field.charsetnr);
  return {.label = field.name,
          .type = TypeOfField(field),
          .length = field.length,
          .decimals = field.decimals,
          .is_unsigned = (field.flags & UNSIGNED_FLAG) != 0,
          .character_set = character_set == nullptr ? "" : character_set->csname,
          .table = {field.db, field.org_table},
          .column = field.org_name};
}

}  // namespace coldbase::sql

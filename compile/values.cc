#include "compile/values.h"

namespace rigloop {

Matrix FromProto(const v1::Matrix& matrix) {
  Matrix result(matrix.rows_size(), matrix.rows().empty() ? 0 : matrix.rows(0).values_size());
  for (int i = 0; i < matrix.rows_size(); ++i) result.row(i) = FromProto(matrix.rows(i).values());
  return result;
}

v1::Matrix ToProto(const Matrix& matrix) {
  v1::Matrix result;
  for (const auto& row : matrix.rowwise())
    result.add_rows()->mutable_values()->Add(row.begin(), row.end());
  return result;
}

v1::Range ToProto(const Range& range) {
  v1::Range message;
  message.set_low(range.low);
  message.set_high(range.high);
  return message;
}

void AddValue(google::protobuf::RepeatedPtrField<v1::Parameter>& list, const std::string& name,
              double value) {
  v1::Parameter& entry = *list.Add();
  entry.set_name(name);
  entry.set_value(value);
}

}  // namespace rigloop

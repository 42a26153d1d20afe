#pragma once

#include <vector>

#include "core/random.h"
#include "core/state_space.h"
#include "rigloop/v1/program.pb.h"

/// Between messages and the numbers that the rest of the program computes with.
namespace rigloop {

/// `matrix` must have passed Validate, which refuses ragged rows.
Matrix FromProto(const v1::Matrix& matrix);
v1::Matrix ToProto(const Matrix& matrix);

inline Range FromProto(const v1::Range& range) { return {range.low(), range.high()}; }
v1::Range ToProto(const Range& range);
inline v1::Range FixedRange(double value) { return ToProto(Range{value, value}); }

void AddValue(google::protobuf::RepeatedPtrField<v1::Parameter>& list, const std::string& name,
              double value);

inline Domain FromProto(v1::Domain domain) {
  return domain == v1::CONTINUOUS ? Domain::kContinuous : Domain::kDiscrete;
}

inline Vector FromProto(const google::protobuf::RepeatedField<double>& values) {
  return Eigen::Map<const Vector>(values.data(), values.size());
}

template <typename Repeated>
auto ToVector(const Repeated& values) {
  return std::vector<typename Repeated::value_type>(values.begin(), values.end());
}

}  // namespace rigloop

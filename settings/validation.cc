#include "settings/validation.h"

#include <cmath>
#include <set>

#include "core/error.h"
#include "core/limits.h"
#include "proto/wire.h"

namespace rigloop {
namespace {

void ValidateNumber(double value, const v1::Rule& rule) {
  if (!std::isfinite(value)) Refuse("", "is {}; it must be a finite number", value);
  if (rule.has_min() && value < rule.min()) {
    Refuse("", "is {:g}; it must be at least {:g}", value, rule.min());
  }
  if (rule.has_above() && value <= rule.above()) {
    Refuse("", "is {:g}; it must be above {:g}", value, rule.above());
  }
  if (rule.has_max() && value > rule.max()) {
    Refuse("", "is {:g}; it must be at most {:g}", value, rule.max());
  }
}

void ValidateRange(const v1::Range& range, const v1::Rule& rule) {
  ValidateNumber(range.low(), rule);
  ValidateNumber(range.high(), rule);
  if (range.low() > range.high()) {
    Refuse("", "runs from {:g} down to {:g}; put the lower end first", range.low(), range.high());
  }
}

void ValidateMatrix(const v1::Matrix& matrix) {
  const int columns = matrix.rows().empty() ? 0 : matrix.rows(0).values_size();
  if (std::max(matrix.rows_size(), columns) > limits::kMatrixSide)
    Refuse("", "is {} by {}; the limit is {} each way", matrix.rows_size(), columns,
           limits::kMatrixSide);
  for (int i = 0; i < matrix.rows_size(); ++i) {
    const auto& values = matrix.rows(i).values();
    if (values.size() != matrix.rows(0).values_size()) {
      Refuse("", "row {} has {} values, but row 1 has {}", i + 1, values.size(),
             matrix.rows(0).values_size());
    }
    for (const double value : values) {
      if (!std::isfinite(value)) Refuse("", "row {} holds {}; it must be finite", i + 1, value);
    }
  }
}

void ValidateValue(const Message& message, const Field* field, int index, const v1::Rule& rule) {
  if (IsNumber(field)) return ValidateNumber(NumberAt(message, field, index), rule);
  const Message& inner = MessageAt(message, field, index);
  if (Is<v1::Range>(inner)) return ValidateRange(static_cast<const v1::Range&>(inner), rule);
  if (Is<v1::Matrix>(inner)) return ValidateMatrix(static_cast<const v1::Matrix&>(inner));
  Validate(inner);
}

}  // namespace

void Validate(const Message& message) {
  for (const Field* field : FieldsOf(message)) {
    const v1::Rule& rule = RuleOf(field);
    const int count = CountOf(message, field);
    if (count == 0 && rule.needed()) Refuse(NameOf(field), "is missing");
    if (!IsNumber(field) && count > limits::kSignals)
      Refuse(NameOf(field), "has {} entries; the limit is {}", count, limits::kSignals);
    if (!IsNumber(field) && field->message_type() == nullptr) continue;
    std::set<std::string> names;
    for (int i = 0; i < count; ++i) {
      try {
        if (rule.keyed() && !names.insert(EntryName(MessageAt(message, field, i))).second) {
          Refuse("", "is given twice");
        }
        ValidateValue(message, field, i, rule);
      } catch (const InputError& error) {  // Not Within, which would build a key for each number.
        throw InputError(JoinKeys(KeyAt(message, field, i), error.key()), error.reason());
      }
    }
  }
}

void RequireKnownVersion(int64_t version, int newest) {
  if (version > newest) {
    Refuse("", "is {}, but rigloop {} reads up to version {}; install a newer release", version,
           RIGLOOP_VERSION, newest);
  }
  if (version < 1) Refuse("", "is {}; versions start at 1", version);
}

}  // namespace rigloop

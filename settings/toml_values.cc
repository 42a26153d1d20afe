#include "settings/toml_values.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

#include "core/error.h"
#include "core/quantity.h"

namespace rigloop {
namespace {

double AsNumber(const toml::node& node, const v1::Rule& rule) {
  if (node.is_integer()) return static_cast<double>(node.as_integer()->get());
  if (node.is_floating_point()) return node.as_floating_point()->get();
  if (!node.is_string()) Refuse("", "must be a number");
  return ParseQuantity(node.as_string()->get(),
                       rule.seconds() ? Quantity::kTime : Quantity::kPlain);
}

template <typename Integer>
Integer AsInteger(const toml::node& node, const v1::Rule& rule) {
  if (const auto exact = node.is_integer() ? node.value<Integer>() : std::nullopt) return *exact;
  const double value = AsNumber(node, rule);
  if (value != std::floor(value)) Refuse("", "is {:g}; it must be a whole number", value);
  if (!(std::abs(value) < static_cast<double>(std::numeric_limits<Integer>::max()))) {
    Refuse("", "is {:g}, which is too large", value);
  }
  return static_cast<Integer>(value);
}

int AsEnum(const toml::node& node, const google::protobuf::EnumDescriptor& type) {
  const std::string word = AsText(node);
  std::vector<std::string> names;
  for (int i = 0; i < type.value_count(); ++i) {
    names.push_back(Canonical(type.value(i)->name()));
    if (names.back() == Canonical(word)) return type.value(i)->number();
  }
  Refuse("", "cannot be '{}'; {}", word, Suggest(word, names));
}

}  // namespace

std::string Canonical(std::string_view word) {
  std::string result = boost::to_lower_copy(std::string(word));
  std::ranges::replace(result, '-', '_');
  return result;
}

std::string AsText(const toml::node& node) {
  if (node.is_string()) return node.as_string()->get();
  if (!node.is_number()) Refuse("", "must be text in quotes");
  return fmt::format("{}", AsNumber(node, {}));
}

void ReadRange(const toml::node& node, const v1::Rule& rule, v1::Range& range) {
  const toml::array* ends = node.as_array();
  if (ends != nullptr && ends->size() != 2) Refuse("", "must be one number or [low, high]");
  range.set_low(AsNumber(ends != nullptr ? ends->front() : node, rule));
  range.set_high(AsNumber(ends != nullptr ? ends->back() : node, rule));
}

std::vector<const toml::node*> ElementsOf(const toml::node& node) {
  if (!node.is_array()) return {&node};
  std::vector<const toml::node*> elements;
  for (const toml::node& element : *node.as_array()) elements.push_back(&element);
  return elements;
}

void ReadMatrix(const toml::node& node, v1::Matrix& matrix) {
  matrix.Clear();
  std::vector<const toml::node*> rows = ElementsOf(node);
  if (rows.empty() || !rows.front()->is_array()) rows = {&node};
  for (const toml::node* row : rows) {
    auto& values = *matrix.add_rows()->mutable_values();
    for (const toml::node* value : ElementsOf(*row)) values.Add(AsNumber(*value, {}));
  }
}

void ReadScalar(const toml::node& node, const std::filesystem::path& folder, Message& message,
                const Field* field) {
  using R = google::protobuf::Reflection;
  const R& r = *message.GetReflection();
  const v1::Rule& rule = RuleOf(field);
  const bool list = field->is_repeated();
  const auto store = [&](auto add, auto set, auto value) {
    (r.*(list ? add : set))(&message, field, value);
  };
  switch (field->cpp_type()) {
    case Field::CPPTYPE_DOUBLE:
      return store(&R::AddDouble, &R::SetDouble, AsNumber(node, rule));
    case Field::CPPTYPE_INT32:
      return store(&R::AddInt32, &R::SetInt32, AsInteger<int32_t>(node, rule));
    case Field::CPPTYPE_INT64:
      return store(&R::AddInt64, &R::SetInt64, AsInteger<int64_t>(node, rule));
    case Field::CPPTYPE_ENUM:
      return store(&R::AddEnumValue, &R::SetEnumValue, AsEnum(node, *field->enum_type()));
    case Field::CPPTYPE_BOOL:
      if (!node.is_boolean()) Refuse("", "must be true or false");
      return store(&R::AddBool, &R::SetBool, node.as_boolean()->get());
    case Field::CPPTYPE_STRING: {
      std::string text = rule.path() ? (folder / AsText(node)).string() : AsText(node);
      return list ? r.AddString(&message, field, std::move(text))
                  : r.SetString(&message, field, std::move(text));
    }
    default:
      Refuse("", "cannot be set from TOML");
  }
}

}  // namespace rigloop

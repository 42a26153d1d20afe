#include "settings/fields.h"

#include "core/error.h"

namespace rigloop {

std::vector<const Field*> FieldsOf(const Message& message) {
  std::vector<const Field*> fields(message.GetDescriptor()->field_count());
  for (int i = 0; i < std::ssize(fields); ++i) fields[i] = message.GetDescriptor()->field(i);
  return fields;
}

int CountOf(const Message& message, const Field* field) {
  const auto& reflection = *message.GetReflection();
  if (field->is_repeated()) return reflection.FieldSize(message, field);
  return reflection.HasField(message, field) ? 1 : 0;
}

const Message& MessageAt(const Message& message, const Field* field, int index) {
  const auto& reflection = *message.GetReflection();
  return field->is_repeated() ? reflection.GetRepeatedMessage(message, field, index)
                              : reflection.GetMessage(message, field);
}

bool IsNumber(const Field* field) {
  const auto type = field->cpp_type();
  return type == Field::CPPTYPE_DOUBLE || type == Field::CPPTYPE_FLOAT ||
         type == Field::CPPTYPE_INT32 || type == Field::CPPTYPE_INT64;
}

double NumberAt(const Message& message, const Field* field, int index) {
  const auto& r = *message.GetReflection();
  const bool list = field->is_repeated();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_DOUBLE:
      return list ? r.GetRepeatedDouble(message, field, index) : r.GetDouble(message, field);
    case Field::CPPTYPE_FLOAT:
      return list ? r.GetRepeatedFloat(message, field, index) : r.GetFloat(message, field);
    case Field::CPPTYPE_INT32:
      return list ? r.GetRepeatedInt32(message, field, index) : r.GetInt32(message, field);
    default:
      return static_cast<double>(list ? r.GetRepeatedInt64(message, field, index)
                                      : r.GetInt64(message, field));
  }
}

std::string EntryName(const Message& entry) {
  return entry.GetReflection()->GetString(entry, entry.GetDescriptor()->FindFieldByName("name"));
}

std::string KeyAt(const Message& message, const Field* field, int index) {
  if (!field->is_repeated()) return NameOf(field);
  if (!RuleOf(field).keyed()) return IndexedKey(NameOf(field), index);
  return JoinKeys(NameOf(field), EntryName(MessageAt(message, field, index)));
}

}  // namespace rigloop

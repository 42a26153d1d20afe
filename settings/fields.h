#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <string>
#include <vector>

#include "rigloop/v1/settings.pb.h"

/// Reflection helpers for the code that reads, checks and writes any message.
namespace rigloop {

using Message = google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

std::vector<const Field*> FieldsOf(const Message& message);
inline std::string NameOf(const Field* field) { return std::string(field->name()); }
inline const v1::Rule& RuleOf(const Field* field) {
  return field->options().GetExtension(v1::rule);
}

/// How many values the field holds: 0 or 1 unless it is repeated.
int CountOf(const Message& message, const Field* field);
/// `index` is ignored unless the field is repeated.
const Message& MessageAt(const Message& message, const Field* field, int index);
double NumberAt(const Message& message, const Field* field, int index);
bool IsNumber(const Field* field);

/// The `name` of an entry in a keyed list.
std::string EntryName(const Message& entry);
/// `field`, `field[index]`, or `field.NAME` in a keyed list.
std::string KeyAt(const Message& message, const Field* field, int index);

template <typename Concrete>
bool Is(const Message& message) {
  return message.GetDescriptor() == Concrete::descriptor();
}

}  // namespace rigloop

#include "settings/toml_writer.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <sstream>

#include "core/error.h"
#include "settings/toml_values.h"

namespace rigloop {
namespace {

std::string Quoted(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(text),
                                 toml::format_flags::allow_unicode_strings);
  return stream.str();
}

std::string AsKey(const std::string& name) {
  const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !name.empty() && std::ranges::all_of(name, bare) ? name : Quoted(name);
}

std::string Listed(const std::vector<std::string>& items) {
  const std::string line = fmt::format("[{}]", fmt::join(items, ", "));
  return line.size() <= 80 ? line : fmt::format("[\n  {},\n]", fmt::join(items, ",\n  "));
}

bool IsTable(const Field* field) {
  const auto* type = field->message_type();
  return type != nullptr && type != v1::Range::descriptor() && type != v1::Matrix::descriptor();
}

std::string ValueText(const Message& message, const Field* field, int index) {
  const auto& r = *message.GetReflection();
  const bool list = field->is_repeated();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_STRING:
      return Quoted(list ? r.GetRepeatedString(message, field, index)
                         : r.GetString(message, field));
    case Field::CPPTYPE_ENUM:
      return Quoted(Canonical(r.GetEnum(message, field)->name()));
    case Field::CPPTYPE_BOOL:
      return r.GetBool(message, field) ? "true" : "false";
    case Field::CPPTYPE_INT64:
      return std::to_string(r.GetInt64(message, field));
    case Field::CPPTYPE_MESSAGE:
      break;
    default:
      return fmt::format("{}", NumberAt(message, field, index));
  }
  const Message& inner = MessageAt(message, field, index);
  if (Is<v1::Range>(inner)) {
    const auto& range = static_cast<const v1::Range&>(inner);
    return range.low() == range.high() ? fmt::format("{}", range.low())
                                       : fmt::format("[{}, {}]", range.low(), range.high());
  }
  std::vector<std::string> rows;
  for (const auto& row : static_cast<const v1::Matrix&>(inner).rows()) {
    rows.push_back(fmt::format("[{}]", fmt::join(row.values(), ", ")));
  }
  return Listed(rows);
}

std::string FieldText(const Message& message, const Field* field) {
  std::vector<std::string> values(CountOf(message, field));
  for (int i = 0; i < std::ssize(values); ++i) values[i] = ValueText(message, field, i);
  return field->is_repeated() ? Listed(values) : values[0];
}

/// The field that stands for a keyed entry, if the entry holds nothing else.
const Field* LoneShorthand(const Message& entry) {
  std::vector<const Field*> set;
  entry.GetReflection()->ListFields(entry, &set);
  const std::string& shorthand = entry.GetDescriptor()->options().GetExtension(v1::shorthand);
  return set.size() == 2 && NameOf(set[1]) == shorthand ? set[1] : nullptr;
}

/// Whether a keyed list holds only the value that stands for every name.
bool IsOneForAll(const Message& message, const Field* field) {
  return RuleOf(field).for_all() && CountOf(message, field) == 1 &&
         EntryName(MessageAt(message, field, 0)).empty() &&
         LoneShorthand(MessageAt(message, field, 0)) != nullptr;
}

void WriteTable(const Message& message, const std::string& path, bool keyed, std::string& out);

void WriteKeyed(const Message& message, const Field* field, const std::string& path,
                std::string& out) {
  // Order matters among signals, and a short entry cannot follow a table of its own.
  bool short_form = true;
  for (int i = 0; i < CountOf(message, field); ++i) {
    const Message& entry = MessageAt(message, field, i);
    const std::string name = AsKey(EntryName(entry));
    const Field* lone = LoneShorthand(entry);
    short_form = short_form && lone != nullptr;
    if (short_form) {
      if (i == 0) out += fmt::format("\n[{}]\n", path);
      out += fmt::format("{} = {}\n", name, FieldText(entry, lone));
    } else {
      out += fmt::format("\n[{}.{}]\n", path, name);
      WriteTable(entry, fmt::format("{}.{}", path, name), true, out);
    }
  }
}

void WriteTable(const Message& message, const std::string& path, bool keyed, std::string& out) {
  for (const Field* field : FieldsOf(message)) {
    if (IsOneForAll(message, field)) {
      const Message& entry = MessageAt(message, field, 0);
      out += fmt::format("{} = {}\n", NameOf(field), FieldText(entry, LoneShorthand(entry)));
    }
    if (CountOf(message, field) == 0 || IsTable(field) || (keyed && NameOf(field) == "name"))
      continue;
    out += fmt::format("{} = {}\n", NameOf(field), FieldText(message, field));
  }
  for (const Field* field : FieldsOf(message)) {
    if (!IsTable(field) || IsOneForAll(message, field)) continue;
    const std::string inner = JoinKeys(path, NameOf(field));
    if (RuleOf(field).keyed()) {
      WriteKeyed(message, field, inner, out);
      continue;
    }
    for (int i = 0; i < CountOf(message, field); ++i) {
      out +=
          field->is_repeated() ? fmt::format("\n[[{}]]\n", inner) : fmt::format("\n[{}]\n", inner);
      WriteTable(MessageAt(message, field, i), inner, false, out);
    }
  }
}

}  // namespace

std::string ToToml(const Message& message) {
  std::string out;
  WriteTable(message, "", false, out);
  return out;
}

void FillDefaults(Message& message) {
  const auto& r = *message.GetReflection();
  for (const Field* field : FieldsOf(message)) {
    if (IsTable(field)) {
      for (int i = 0; i < CountOf(message, field); ++i) {
        FillDefaults(field->is_repeated() ? *r.MutableRepeatedMessage(&message, field, i)
                                          : *r.MutableMessage(&message, field));
      }
    } else if (field->has_default_value() && CountOf(message, field) == 0) {
      const toml::table table = toml::parse("value = " + ValueText(message, field, 0));
      ReadScalar(*table.get("value"), "", message, field);
    }
  }
}

}  // namespace rigloop

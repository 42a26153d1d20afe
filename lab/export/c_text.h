#pragma once

#include <set>
#include <span>
#include <string>

#include "core/signals.h"
#include "core/state_space.h"
#include "core/text_template.h"

/// Numbers, arrays and expressions as C99.
namespace rigloop {

/// The file NAME.in of this folder, filled in.
std::string FillCTemplate(const std::string& name, const TemplateValues& values);

/// Literals that read back as exactly the same value.
std::string CLiteral(double value);
std::string CLiteral(float value);
inline std::string CLiteral(int value) { return std::to_string(value); }

/// Braces around the items, in lines of a readable length.
std::string CBraces(const std::vector<std::string>& items);

template <typename Values>
std::string CArray(const Values& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto value : values) items.push_back(CLiteral(value));
  return CBraces(items);
}

inline std::string CMatrix(const Matrix& matrix) {
  return CArray(Matrix(matrix.transpose()).reshaped());
}

/// `text` without any character that could end a comment or join lines.
std::string CCommentText(std::string text);

/// Writes expressions from their parsed form, so nothing of a user's text reaches the source but
/// the names of signals, each as S(name).
class CExpressionWriter {
 public:
  explicit CExpressionWriter(const SignalTable& table) : table_(table) {}

  std::string operator()(const std::string& expression);
  std::string Signal(int slot) const { return "S(" + table_.names()[slot] + ")"; }
  /// The definitions of the functions that the expressions so far call and C lacks.
  std::string Helpers() const;

 private:
  std::string Call(std::string_view name, std::span<const std::string> a);

  const SignalTable& table_;
  std::set<std::string_view> helpers_;
};

}  // namespace rigloop

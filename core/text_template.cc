#include "core/text_template.h"

namespace rigloop {

std::string FillTemplate(std::string_view text, const TemplateValues& values) {
  std::string filled;
  for (size_t open = text.find('@'); open != std::string_view::npos; open = text.find('@')) {
    const size_t close = text.find('@', open + 1);
    filled += text.substr(0, open);
    filled += values.at(std::string(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
  return filled += text;
}

}  // namespace rigloop

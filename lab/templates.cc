#include "lab/templates.h"

namespace rigloop {

std::string FillTemplate(const std::string& name, const TemplateValues& values) {
  static const std::map<std::string_view, std::string_view> templates{
#include "templates.inc"
  };
  std::string_view rest = templates.at(name + ".in");
  std::string text;
  for (size_t open = rest.find('@'); open != std::string_view::npos; open = rest.find('@')) {
    const size_t close = rest.find('@', open + 1);
    text += rest.substr(0, open);
    text += values.at(std::string(rest.substr(open + 1, close - open - 1)));
    rest.remove_prefix(close + 1);
  }
  return text += rest;
}

}  // namespace rigloop

#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rigloop {

using TemplateValues = std::map<std::string, std::string, std::less<>>;

/// `text` with each @KEY@ replaced. The values are not searched for keys in turn.
std::string FillTemplate(std::string_view text, const TemplateValues& values);

}  // namespace rigloop

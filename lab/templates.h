#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rigloop {

using TemplateValues = std::map<std::string, std::string, std::less<>>;

/// The built-in file NAME.in of export/ or scaffold/, with each @KEY@ replaced. The values are not
/// searched for keys in turn.
std::string FillTemplate(const std::string& name, const TemplateValues& values);

}  // namespace rigloop

#include "lab/logs/workbook/workbook_parts.h"

#include <charconv>
#include <map>
#include <memory>
#include <set>

#include "core/error.h"

namespace rigloop {
namespace {

constexpr size_t kMostEntries = 1'000'000;  // In a list of styles or sheets.
constexpr size_t kMostStringBytes = size_t{128} << 20;

/// Calls a function as each element opens.
template <typename OnOpen>
void VisitElements(XmlArchive& archive, const std::string& part, const OnOpen& on_open) {
  struct Visitor : XmlVisitor {
    Visitor(const std::string& of, const OnOpen& function) : part(of), on_open(function) {}
    void Open(std::string_view name, const XmlAttributes& attributes) override {
      if (++elements > kMostEntries) Refuse("", "the workbook's {} is too large", part);
      on_open(name, attributes);
    }
    const std::string& part;
    const OnOpen& on_open;
    size_t elements = 0;
  } visitor(part, on_open);
  archive.Visit(part, visitor);
}

/// Whether a format such as "mm:ss.0" has a letter for time, outside its literal text and colours.
bool FormatShowsTime(std::string_view code) {
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '"') {
      i = std::min(code.find('"', i + 1), code.size());
    } else if (code[i] == '[' && code.substr(i + 1).find_first_of("hmsHS") != 0) {
      i = std::min(code.find(']', i), code.size());
    } else if (std::string_view("\\_*").contains(code[i])) {
      ++i;
    } else if (std::string_view("ydhsYDHS").contains(code[i])) {
      return true;
    }
  }
  return false;
}

std::vector<bool> StylesThatShowTime(XmlArchive& archive, const std::string& part) {
  std::set<size_t> formats{14, 15, 16, 17, 18, 19, 20, 21, 22, 45, 46, 47};  // The built-in ones.
  std::vector<bool> styles;
  bool of_cells = false;
  VisitElements(archive, part, [&](std::string_view name, const XmlAttributes& attributes) {
    const size_t format = IndexIn(attributes["numFmtId"]);
    if (name == "numFmt" && !of_cells && FormatShowsTime(attributes["formatCode"])) {
      formats.insert(format);
    }
    if (name == "cellXfs" || name == "cellStyleXfs") of_cells = name == "cellXfs";
    if (name == "xf" && of_cells) styles.push_back(formats.contains(format));
  });
  return styles;
}

class SharedStringReader : public XmlVisitor {
 public:
  explicit SharedStringReader(WorkbookParts& parts) : parts_(parts) {}

  void Open(std::string_view name, const XmlAttributes& /*attributes*/) override {
    text_.Open(name);
  }
  void Text(std::string_view piece) override { text_.Text(piece); }
  void Close(std::string_view name) override {
    text_.Close(name);
    if (name != "si") return;
    text_.MoveTo(string_);
    parts_.strings += string_;
    parts_.string_starts.push_back(parts_.strings.size());
    if (parts_.strings.size() + sizeof(uint32_t) * parts_.string_starts.size() > kMostStringBytes) {
      Refuse("", "the workbook's text is past the limit of {} MiB", kMostStringBytes >> 20);
    }
  }

 private:
  WorkbookParts& parts_;
  CellText text_;
  std::string string_;
};

}  // namespace

std::string_view WorkbookParts::SharedString(size_t index) const {
  if (index >= string_starts.size() - 1) return {};
  return std::string_view(strings).substr(string_starts[index],
                                          string_starts[index + 1] - string_starts[index]);
}

WorkbookParts ReadWorkbookParts(XmlArchive& archive) {
  std::map<std::string, std::string> sheet_parts;  // By their identifiers.
  std::string styles_part;
  std::string strings_part;
  VisitElements(archive, "xl/_rels/workbook.xml.rels",
                [&](std::string_view /*name*/, const XmlAttributes& attributes) {
                  const std::string target(attributes["Target"].substr(0, kLongestCell));
                  const std::string part =
                      target.starts_with('/') ? target.substr(1) : "xl/" + target;
                  const std::string_view type = attributes["Type"];
                  if (type.ends_with("/worksheet")) sheet_parts.emplace(attributes["Id"], part);
                  if (type.ends_with("/styles")) styles_part = part;
                  if (type.ends_with("/sharedStrings")) strings_part = part;
                });
  WorkbookParts parts;
  VisitElements(archive, "xl/workbook.xml",
                [&](std::string_view name, const XmlAttributes& attributes) {
                  if (name != "sheet") return;
                  const auto part = sheet_parts.extract(std::string(attributes["id"]));
                  if (!part) return;  // It is a chart.
                  parts.sheets.push_back({.name = std::string(attributes["name"]),
                                          .part = part.mapped(),
                                          .hidden = attributes["state"].ends_with("idden")});
                });
  if (!styles_part.empty()) parts.style_shows_time = StylesThatShowTime(archive, styles_part);
  SharedStringReader strings(parts);
  if (!strings_part.empty()) archive.Visit(strings_part, strings);
  return parts;
}

void CellText::Open(std::string_view name) {
  if (name == "rPh") phonetic_ = true;
  wanted_ = !phonetic_ && (name == "v" || name == "t");
}

void CellText::Text(std::string_view piece) {
  if (wanted_) text_ += piece.substr(0, kLongestCell - text_.size());
}

void CellText::Close(std::string_view name) {
  if (name == "rPh") phonetic_ = false;
  wanted_ = false;
}

void CellText::MoveTo(std::string& cell) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t first = std::min(text_.find_first_not_of(kSpaces), text_.size());
  cell.assign(text_, first, text_.find_last_not_of(kSpaces) + 1 - first);
  text_.clear();
}

size_t IndexIn(std::string_view text) {
  size_t index = 0;
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), index);
  return index;
}

}  // namespace rigloop

#include "lab/logs/workbook/xml_archive.h"

#include <expat.h>
#include <zip.h>

#include <exception>
#include <utility>
#include <vector>

#include "core/error.h"

namespace rigloop {
namespace {

constexpr size_t kMostUnpackedBytes = size_t{1} << 30;
constexpr size_t kLongestTag = size_t{1} << 20;
constexpr int kDeepestElement = 64;

std::string_view WithoutPrefix(std::string_view name) { return name.substr(name.find(':') + 1); }

class XmlParser {
 public:
  XmlParser(std::string place, XmlVisitor& visitor) : place_(std::move(place)), visitor_(visitor) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), Callback<&XmlParser::Open>, Callback<&XmlParser::Close>);
    XML_SetCharacterDataHandler(parser_.get(), Callback<&XmlParser::Text>);
    XML_SetStartDoctypeDeclHandler(parser_.get(), Callback<&XmlParser::Declare>);
  }

  /// An empty block ends the document.
  void Parse(std::string_view block) {
    unparsed_ += block.size();
    const XML_Status status = XML_Parse(parser_.get(), block.data(), static_cast<int>(block.size()),
                                        static_cast<int>(block.empty()));
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK) {
      Refuse("", "{} is damaged: {}", place_, XML_ErrorString(XML_GetErrorCode(parser_.get())));
    }
    if (unparsed_ > kLongestTag) Refuse("", "{} has a tag longer than the limit of 1 MiB", place_);
  }

 private:
  /// An exception must not pass through Expat, which is written in C.
  template <auto kMethod, typename... Arguments>
  static void Callback(void* data, Arguments... arguments) {
    auto& self = *static_cast<XmlParser*>(data);
    self.unparsed_ = 0;
    if (self.failure_) return;
    try {
      (self.*kMethod)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void Open(const char* name, const char** attributes) {
    if (++depth_ > kDeepestElement) {
      Refuse("", "{} is nested past the limit of {} levels", place_, kDeepestElement);
    }
    visitor_.Open(WithoutPrefix(name), XmlAttributes(attributes));
  }

  void Close(const char* name) {
    --depth_;
    visitor_.Close(WithoutPrefix(name));
  }

  void Text(const char* text, int size) { visitor_.Text(std::string_view(text, size)); }

  /// No workbook has a document type, whose entities could grow without bound.
  void Declare(const char* name, const char* /*system*/, const char* /*id*/, int /*subset*/) {
    Refuse("", "{} is damaged: it declares the document type '{:.40}'", place_, name);
  }

  std::string place_;
  XmlVisitor& visitor_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  std::exception_ptr failure_;
  size_t unparsed_ = 0;
  int depth_ = 0;
};

}  // namespace

std::string_view XmlAttributes::operator[](std::string_view name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
    if (WithoutPrefix(pair[0]) == name) return pair[1];
  }
  return {};
}

XmlArchive::XmlArchive(const std::filesystem::path& path)
    : source_(path.string()), zip_(nullptr, zip_discard) {
  int code = 0;
  zip_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (zip_) return;
  if (code == ZIP_ER_NOENT) Refuse("", "cannot read {}: No such file or directory", source_);
  Refuse("", "cannot read {} as a workbook; it may be cut short, or have a password", source_);
}

void XmlArchive::Visit(const std::string& part, XmlVisitor& visitor) {
  zip_stat_t entry{};
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen(zip_.get(), part.c_str(), ZIP_FL_NOCASE), zip_fclose);
  if (!file || zip_stat(zip_.get(), part.c_str(), ZIP_FL_NOCASE, &entry) != 0) {
    Refuse("", "cannot read {} as a workbook: {}: {}", source_, part, zip_strerror(zip_.get()));
  }
  if (entry.size > kMostUnpackedBytes - unpacked_) {
    Refuse("", "{} unpacks to more than the limit of {} MiB", source_, kMostUnpackedBytes >> 20);
  }
  unpacked_ += entry.size;
  XmlParser parser(fmt::format("{} ({})", source_, part), visitor);
  std::vector<char> block(65536);
  for (size_t left = entry.size;;) {
    const zip_int64_t size = zip_fread(file.get(), block.data(), block.size());
    if (size < 0 || std::cmp_greater(size, left)) {
      Refuse("", "{} is damaged: {} does not unpack", source_, part);
    }
    parser.Parse(std::string_view(block.data(), size));
    if (size == 0) return;
    left -= size;
  }
}

}  // namespace rigloop

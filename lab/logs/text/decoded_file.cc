#include "lab/logs/text/decoded_file.h"

#include <magic.h>

#include <cerrno>
#include <map>
#include <system_error>

#include "core/error.h"
#include "core/limits.h"

namespace rigloop {
namespace {

/// Statistical detectors are no use here: among digits, they misjudge a lone degree sign.
std::string EncodingOf(std::string_view bytes) {
  const std::unique_ptr<magic_set, decltype(&magic_close)> magic(
      magic_open(MAGIC_MIME_ENCODING | MAGIC_NO_CHECK_SOFT), magic_close);
  const char* const name = magic && magic_load(magic.get(), nullptr) == 0
                               ? magic_buffer(magic.get(), bytes.data(), bytes.size())
                               : nullptr;
  if (name == nullptr) throw std::runtime_error("libmagic cannot load its database");
  // These are iconv's names for libmagic's.
  static const std::map<std::string_view, std::string> encodings{
      {"utf-16le", "UTF-16LE"}, {"utf-16be", "UTF-16BE"},       {"utf-32le", "UTF-32LE"},
      {"utf-32be", "UTF-32BE"}, {"iso-8859-1", "WINDOWS-1252"}, {"unknown-8bit", "WINDOWS-1252"}};
  const auto found = encodings.find(name);
  return found == encodings.end() ? "UTF-8" : found->second;
}

}  // namespace

DecodedFile::DecodedFile(const std::filesystem::path& path)
    : source_(path.string()), file_(path, std::ios::binary) {
  ReadBytes();
  const std::string encoding = EncodingOf(bytes_);
  auto* const decoder = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(decoder) == -1) {
    throw std::system_error(errno, std::generic_category(), "cannot decode " + encoding);
  }
  decoder_.reset(decoder);
}

bool DecodedFile::ReadBytes() {
  constexpr size_t kBlockBytes = 65536;
  const size_t kept = bytes_.size();
  bytes_.resize(kept + kBlockBytes);
  if (!file_.read(&bytes_[kept], kBlockBytes) && !file_.eof()) {
    Refuse("", "cannot read {}: {}", source_, std::generic_category().message(errno));
  }
  bytes_.resize(kept + file_.gcount());
  size_ += file_.gcount();
  if (size_ > limits::kFileBytes) {
    Refuse("", "{} is larger than the limit of {} MiB", source_, limits::kFileBytes >> 20);
  }
  return file_.gcount() > 0;
}

bool DecodedFile::ReadInto(std::string& text) {
  constexpr std::string_view kReplacement = "\uFFFD";
  if (bytes_.empty()) return false;
  char* in = bytes_.data();
  size_t unread = bytes_.size();
  size_t room = kReplacement.size() * unread;
  const size_t kept = text.size();
  text.resize(kept + room);
  char* out = &text[kept];
  // A character that the block cut in two waits for the next one, if there is one.
  while (iconv(decoder_.get(), &in, &unread, &out, &room) == static_cast<size_t>(-1) &&
         (errno == EILSEQ || (errno == EINVAL && file_.eof()))) {
    out += kReplacement.copy(out, kReplacement.size());
    room -= kReplacement.size();
    ++in;
    --unread;
  }
  text.resize(text.size() - room);
  bytes_.erase(0, bytes_.size() - unread);
  ReadBytes();
  return true;
}

}  // namespace rigloop

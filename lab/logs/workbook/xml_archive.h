#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct zip;

namespace rigloop {

class XmlAttributes {
 public:
  explicit XmlAttributes(const char** pairs) : pairs_(pairs) {}
  /// Empty if it is absent.
  std::string_view operator[](std::string_view name) const;

 private:
  const char** pairs_;
};

/// Is told of each element in turn. Names come without their namespace prefixes.
class XmlVisitor {
 public:
  virtual ~XmlVisitor() = default;
  virtual void Open(std::string_view name, const XmlAttributes& attributes) = 0;
  virtual void Text(std::string_view /*piece*/) {}
  virtual void Close(std::string_view /*name*/) {}
};

/// A zip file of XML parts, which are parsed as they are unpacked and never held whole.
class XmlArchive {
 public:
  /// @throws InputError if it is not a zip file.
  explicit XmlArchive(const std::filesystem::path& path);

  /// @throws InputError if the part is absent or damaged, or past the limits on size and nesting.
  void Visit(const std::string& part, XmlVisitor& visitor);

 private:
  std::string source_;
  std::unique_ptr<zip, void (*)(zip*)> zip_;
  size_t unpacked_ = 0;
};

}  // namespace rigloop

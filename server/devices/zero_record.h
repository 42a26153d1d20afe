#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace rigloop {

/// Where a card's encoders stood when a server last let go of it. It lies in the user's state
/// folder, under the card's name.
class ZeroRecord {
 public:
  struct Encoder {
    std::string name;
    double raw = 0;     // As the card counted.
    double counts = 0;  // From the zero.
    double slack = 0;   // The counts by which it may have moved on since.
    double scale = 0;
    bool known = false;
  };

  explicit ZeroRecord(const std::string& card);

  /// Returns nothing for a card that no server has had. The list is empty if the last server did
  /// not end cleanly.
  std::optional<std::vector<Encoder>> Read() const;
  /// Returns false if the file cannot be written.
  bool Write(const std::vector<Encoder>& encoders) const;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace rigloop

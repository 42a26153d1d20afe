#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>

#include "core/error.h"
#include "core/file.h"

namespace rigloop {

/// What `rigloop credentials` writes.
namespace credential_files {

// In the server's folder.
constexpr const char* kCertificate = "server.pem";
constexpr const char* kKey = "server.key";
constexpr const char* kControlToken = "control.token";
constexpr const char* kWatchToken = "watch.token";
// In a client's.
constexpr const char* kAuthority = "ca.pem";
constexpr const char* kToken = "token";

}  // namespace credential_files

inline std::string ReadToken(const std::filesystem::path& path) {
  std::string token = ReadFile(path, 1 << 20);
  token.erase(token.find_last_not_of(" \r\n") + 1);
  const auto printable = [](unsigned char letter) { return std::isgraph(letter) != 0; };
  if (token.size() < 16 || token.size() > 1024 || !std::ranges::all_of(token, printable)) {
    Refuse("", "{} is not a token: one word of 16 to 1024 characters", path.string());
  }
  return token;
}

}  // namespace rigloop

#include "core/address.h"

#include <charconv>

#include "core/error.h"

namespace rigloop {

std::string Address::Text() const {
  const bool ipv6 = host.contains(':');
  return ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Address ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const std::string_view digits = text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  uint16_t port = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (error != std::errc() || stop != digits.data() + digits.size() ||
      host.find_first_of(bracketed ? "/ " : "/ :") != std::string_view::npos) {
    Refuse("", "'{}' is not an address; write HOST:PORT, such as 127.0.0.1:50051", text);
  }
  return {host.empty() ? "127.0.0.1" : std::string(host), port};
}

}  // namespace rigloop

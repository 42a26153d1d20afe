#pragma once

#include <string>
#include <string_view>

namespace rigloop {

struct Address {
  std::string host;
  int port = 0;

  std::string Text() const;
};

/// Reads HOST:PORT or [IPV6]:PORT. A port alone is on 127.0.0.1. @throws InputError otherwise.
Address ParseAddress(std::string_view text);

}  // namespace rigloop

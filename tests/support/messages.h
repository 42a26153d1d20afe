#pragma once

#include <google/protobuf/text_format.h>

#include <stdexcept>
#include <string>

namespace rigloop::testing {

/// From protobuf's text format.
template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message))
    throw std::invalid_argument(text);
  return message;
}

}  // namespace rigloop::testing

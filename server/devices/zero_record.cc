#include "server/devices/zero_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <fstream>

#include "core/file.h"

namespace rigloop {

ZeroRecord::ZeroRecord(const std::string& card) {
  std::string name = card.substr(0, 60);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  boost::crc_32_type checksum;
  checksum.process_bytes(card.data(), card.size());
  path_ = StateFolder() / "zeros" / fmt::format("{}{:08x}", name, checksum.checksum());
}

std::optional<std::vector<ZeroRecord::Encoder>> ZeroRecord::Read() const {
  if (std::error_code ignored; !std::filesystem::exists(path_, ignored)) return std::nullopt;
  std::ifstream file(path_);
  std::vector<Encoder> encoders;
  for (Encoder e; file >> e.name >> e.raw >> e.counts >> e.slack >> e.scale >> e.known;) {
    encoders.push_back(e);
  }
  return encoders;
}

bool ZeroRecord::Write(const std::vector<Encoder>& encoders) const try {
  std::string text;
  for (const Encoder& e : encoders) {
    text +=
        fmt::format("{} {} {} {} {} {:d}\n", e.name, e.raw, e.counts, e.slack, e.scale, e.known);
  }
  std::filesystem::create_directories(path_.parent_path());
  WriteFile(path_, text);
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace rigloop

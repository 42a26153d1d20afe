#include "agents/checkpoint.h"

#include <zlib.h>

#include <bit>

#include "core/error.h"
#include "core/file.h"
#include "settings/validation.h"

namespace rigloop {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "rigloop checkpoint\n";

template <typename Value>
std::string_view BytesOf(std::span<Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

uint32_t Crc(uint32_t so_far, std::string_view bytes) {
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

void WriteCheckpoint(const std::filesystem::path& path, const v1::Checkpoint& head,
                     const std::vector<std::span<float>>& arrays) {
  const std::string message = head.SerializeAsString();
  const std::array prefix{static_cast<uint32_t>(message.size()), Crc(0, message)};
  AtomicFile file(path);
  file.Write(kMagic);
  file.Write(BytesOf<const uint32_t>(prefix));
  file.Write(message);
  uint32_t crc = 0;
  for (const std::span<float> array : arrays) {
    crc = Crc(crc, BytesOf(array));
    file.Write(BytesOf(array));
  }
  file.Write(BytesOf(std::span(&crc, 1)));
  file.Commit();
}

CheckpointReader::CheckpointReader(std::filesystem::path path)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) Refuse("", "there is no checkpoint to resume at {}", path_.string());
  std::string magic(kMagic.size(), ' ');
  Read(magic.data(), magic.size());
  std::array<uint32_t, 2> prefix{};
  Read(prefix.data(), sizeof(prefix));
  if (magic != kMagic || prefix[0] > std::filesystem::file_size(path_)) Damaged();
  std::string message(prefix[0], ' ');
  Read(message.data(), message.size());
  if (Crc(0, message) != prefix[1] || !head_.ParseFromString(message)) Damaged();
  Within(path_.string() + ": version", [&] { RequireKnownVersion(head_.version()); });
}

void CheckpointReader::RequireRoomFor(double floats) const {
  if (floats < 0 || floats * sizeof(float) > static_cast<double>(std::filesystem::file_size(path_)))
    Damaged();
}

void CheckpointReader::Fill(const std::vector<std::span<float>>& arrays) {
  uint32_t crc = 0;
  for (const std::span<float> array : arrays) {
    Read(array.data(), array.size_bytes());
    crc = Crc(crc, BytesOf(array));
  }
  uint32_t stored = 0;
  Read(&stored, sizeof(stored));
  if (stored != crc) Damaged();
}

void CheckpointReader::Read(void* to, size_t bytes) {
  if (!file_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes))) Damaged();
}

void CheckpointReader::Damaged() const {
  Refuse("", "{} is damaged, or is not a rigloop checkpoint", path_.string());
}

}  // namespace rigloop

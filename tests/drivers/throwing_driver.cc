// The emulated Quanser card, but for one function, which throws once a file exists.
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

extern "C" int hil_watchdog_reload(void* /*card*/) {
  if (std::filesystem::exists(std::getenv("THROW_IF_EXISTS")))
    throw std::runtime_error("the driver threw");
  return 1;
}

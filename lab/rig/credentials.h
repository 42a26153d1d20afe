#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace rigloop {

/// Makes `folder`, readable only by its owner, with three folders in it: `server`, and `control`
/// and `watch` for clients. The certificate is for `hosts`, which are names or IP addresses. The
/// authority's own key is not kept.
/// @throws InputError if the folder exists or a host is malformed.
void MakeCredentials(const std::filesystem::path& folder, const std::vector<std::string>& hosts,
                     int days);

}  // namespace rigloop

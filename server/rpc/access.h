#pragma once

#include <grpcpp/security/server_credentials.h>

#include <filesystem>
#include <memory>

namespace rigloop {

/// TLS, with a token checked on every call but health checks. Watching, status and stop take either
/// token; all else takes the one to control.
/// @throws InputError if `folder` does not hold a server's credentials.
std::shared_ptr<grpc::ServerCredentials> ServerCredentialsIn(const std::filesystem::path& folder);

}  // namespace rigloop

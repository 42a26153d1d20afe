#pragma once

namespace rigloop {

/// Rises when a client and a server can no longer understand each other.
constexpr int kProtocolVersion = 1;

/// The `version` of the files that this release writes.
constexpr int kFileVersion = 1;
/// Version 2 of an experiment differs only in what a built-in `base` means.
constexpr int kExperimentVersion = 2;

constexpr const char* kDefaultAddress = "127.0.0.1:50051";

/// Both ends ping an idle connection this often, and give up on it after as long again.
constexpr int kKeepaliveMs = 10'000;

}  // namespace rigloop

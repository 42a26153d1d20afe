#pragma once

namespace rigloop {

/// Puts this process's torch engine on the GPU. Call it before any network is made.
/// @throws InputError if LibTorch has none.
void UseCuda();

}  // namespace rigloop

#pragma once

#include "proto/wire.h"
#include "settings/fields.h"

namespace rigloop {

/// Checks every field, however deep, against the rule in its schema.
/// @throws InputError on the key at fault.
void Validate(const Message& message);

/// @throws InputError if this release cannot read that version of a file.
void RequireKnownVersion(int64_t version, int newest = kFileVersion);

}  // namespace rigloop

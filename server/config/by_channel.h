#pragma once

#include <google/protobuf/repeated_field.h>

#include <vector>

#include "compile/model.h"
#include "core/error.h"

namespace rigloop {

/// The entries of a keyed list, sorted by channel. Those that a file leaves out are empty.
template <typename Entry>
struct ByChannel {
  ByChannel(std::string_view key, const google::protobuf::RepeatedPtrField<Entry>& entries,
            const Ports& ports)
      : inputs(ports.inputs.size()), outputs(ports.outputs.size()) {
    for (const Entry& entry : entries) {
      const ChannelIndex at = RequireAnyChannel(JoinKeys(key, entry.name()), ports, entry.name());
      (at.is_input ? inputs : outputs)[at.index] = entry;
    }
  }

  std::vector<Entry> inputs, outputs;
};

}  // namespace rigloop

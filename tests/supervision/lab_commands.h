#pragma once

#include <array>
#include <string>

#include "core/random.h"
#include "tests/supervision/manual_bench.h"

namespace rigloop::testing {

constexpr std::array kEmulatedRigs{"link-emulated", "link-comedi-emulated", "qube-emulated"};
constexpr std::array kLabCommands{"check", "record", "home", "deploy", "tune", "train"};

/// Makes the card's plant differ from its data sheet by up to 30 % in each way.
void DrawPlant(CardState& card, Random& random);

/// Does on the bench what one of kLabCommands does, with default settings and random arguments.
/// Returns what the user would be told went wrong, or nothing.
std::string RunLabCommand(const std::string& command, ManualBench& bench, Random& random);

}  // namespace rigloop::testing

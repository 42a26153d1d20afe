#pragma once

#include <filesystem>

#include "cli/common/output.h"
#include "lab/experiments/plant_access.h"

namespace rigloop {

/// The name by which `reproduce` knows it.
constexpr const char* kBenchmarkStudy = "benchmark";

/// On each of the eight plants that have a specification, and for each seed: designs the best
/// linear controller, trains by the gradient method, and verifies both. It leaves the policies and
/// a report in `folder`, prints the table unless `quiet`, and returns the figures.
Json RunBenchmarkStudy(const PlantAccess& plants, int seeds,
                       const std::vector<std::string>& overrides,
                       const std::filesystem::path& folder, bool quiet);

}  // namespace rigloop

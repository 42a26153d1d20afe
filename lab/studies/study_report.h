#pragma once

#include <nlohmann/json.hpp>

#include "lab/reports/page.h"
#include "lab/studies/runs.h"

namespace rigloop {

/// What a study found: a table for the terminal, and the same as data.
struct StudyFindings {
  Table table;
  nlohmann::ordered_json data;
};

/// Adds the study's table and plots to `page`. It runs the searches for the optima.
StudyFindings AddStudy(Page& page, const PlantAccess& plants, const Study& study, StudyRuns runs);

}  // namespace rigloop

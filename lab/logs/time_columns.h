#pragma once

#include <optional>

#include "lab/logs/data_table.h"

namespace rigloop {

/// A longer pause between two tables, in steps, makes them separate runs.
constexpr int kLongestPause = 100;

/// The column that holds the times of `column`: one of its length that is named as time, or else a
/// first one that only rises. Of several, it is the one named after it, or the last like the first.
std::optional<size_t> TimeColumnOf(const DataTable& table, size_t column = 0);

/// Whether `next` has the columns of `table`, and begins at most `pause` steps after its end by the
/// time column `clock`.
bool FollowsOn(const DataTable& table, const DataTable& next, size_t clock,
               int pause = kLongestPause);

}  // namespace rigloop

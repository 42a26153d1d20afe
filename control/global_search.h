#pragma once

#include <functional>
#include <vector>

namespace rigloop {

/// Maximises `score` over positive values, each within `decades` powers of ten of its `centre`.
/// NLopt's DIRECT covers that box and Nelder-Mead refines its best point, with `evaluations` each.
/// It draws no random numbers. What `score` throws passes through.
std::vector<double> SearchPositive(const std::function<double(const std::vector<double>&)>& score,
                                   const std::vector<double>& centre, double decades,
                                   int evaluations);

}  // namespace rigloop

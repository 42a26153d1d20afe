#include "control/global_search.h"

#include <cmath>
#include <exception>
#include <limits>
#include <nlopt.hpp>

namespace rigloop {
namespace {

struct SearchState {
  const std::function<double(const std::vector<double>&)>& score;
  const std::vector<double>& centre;
  std::vector<double> best_exponents;
  std::vector<double> best;
  double best_score = -std::numeric_limits<double>::infinity();
  std::exception_ptr failure;
};

double SearchObjective(const std::vector<double>& exponents, std::vector<double>& /*gradient*/,
                       void* data) {
  auto& state = *static_cast<SearchState*>(data);
  std::vector<double> values = state.centre;
  for (size_t i = 0; i < values.size(); ++i) values[i] *= std::pow(10.0, exponents[i]);
  try {
    const double score = state.score(values);
    if (score > state.best_score) {
      state.best_score = score;
      state.best_exponents = exponents;
      state.best = values;
    }
    return std::asinh(score);  // Unstable loops score many powers of ten below the rest.
  } catch (...) {
    state.failure = std::current_exception();  // NLopt would replace it with its own.
    throw nlopt::forced_stop();
  }
}

}  // namespace

std::vector<double> SearchPositive(const std::function<double(const std::vector<double>&)>& score,
                                   const std::vector<double>& centre, double decades,
                                   int evaluations) {
  SearchState state{score, centre, std::vector<double>(centre.size()), centre};
  for (const nlopt::algorithm algorithm : {nlopt::GN_DIRECT_L, nlopt::LN_NELDERMEAD}) {
    nlopt::opt search(algorithm, centre.size());
    search.set_max_objective(SearchObjective, &state);
    search.set_lower_bounds(-decades);
    search.set_upper_bounds(decades);
    search.set_initial_step(0.2);
    search.set_maxeval(evaluations);
    if (algorithm == nlopt::LN_NELDERMEAD) search.set_xtol_abs(1e-4);
    try {
      search.optimize(std::vector(state.best_exponents));
    } catch (const std::runtime_error&) {  // Stopped by `score`, or by rounding at the optimum.
      if (state.failure) std::rethrow_exception(state.failure);
    }
  }
  return state.best;
}

}  // namespace rigloop

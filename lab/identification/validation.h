#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/record.h"

/// How well a model of any kind explains samples that it was not fitted to.
namespace rigloop {

/// Each is the measurement less the model's value.
struct ModelErrors {
  std::optional<Matrix> simulation;  // Over the validated samples. None for a model that diverges.
  Matrix innovations;                // Of one-step predictions, over the validated samples.
  Matrix fitted_innovations;
  std::vector<Matrix> carry;  // How an innovation shows 0, 1, ... steps later, up to the horizon.
  int parameters = 0;
};

/// 100 (1 - |e| / |y - mean y|) is the fit. The two percentages are of the largest |y|, or of the
/// range of y if that is less.
struct ErrorMetrics {
  double fit_pct, rmse, rmse_pct, mae, mae_pct, r2, willmott, iae, ise;
};

ErrorMetrics MeasureErrors(const Vector& measured, const Vector& errors, double sample_time_s);

struct OutputValidation {
  std::optional<ErrorMetrics> simulation;
  ErrorMetrics prediction;    // At the horizon.
  double steady_fit_pct = 0;  // Of the simulation, with any slow drift taken out.
  double one_step_fit_pct;
  double unchanged_fit_pct;  // Of predicting no change over the horizon.
  Vector prediction_errors;
  std::vector<double> autocorrelation;                 // Of the innovations, at each of the lags.
  std::vector<std::vector<double>> cross_correlation;  // With each input.
};

struct Validation {
  std::vector<OutputValidation> outputs;
  int horizon = 1;
  int most_lag = 0;
  double correlation_bound = 0;  // White errors stay within it 99 % of the time.
  double fpe = 0;                // Akaike's final prediction error, on the fitted samples.
};

Validation Validate(const ModelErrors& errors, const Runs& runs);

}  // namespace rigloop

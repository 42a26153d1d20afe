#pragma once

#include "lab/design/loop_scales.h"
#include "lab/tuning/search.h"

/// The best classical controllers for a specification.
namespace rigloop {

/// The steps of Adam that each start of a search takes.
constexpr int kLinearSteps = 1000;

/// For a model with no specification: settling the move of `scales` in its time, with the default
/// margins. Nothing if the plant cannot hold all those moves, or is too slow for a search.
std::optional<TuningProblem> UsualProblem(const v1::Model& model, const Ports& ports,
                                          const LoopScales& scales);

/// The problem's tracker, as searches start from it. The first has the usual filter. The second
/// estimates loads more slowly, which may lead to another optimum. Any gains or
/// filter that `given` has are kept.
std::vector<TunedController> StartingTrackers(const TuningProblem& problem,
                                              const v1::Controller& given = {});

/// The one whose best is best.
const Search& BestOf(std::span<const std::unique_ptr<Search>> searches);

/// A request for the problem's tracker, with the gains and the filter of `tuned` in place of its
/// own.
v1::Controller TrackerRequestWith(const TuningProblem& problem, const v1::Controller& tuned);

/// A request for the best tracker.
v1::Controller TuneLinear(const TuningProblem& problem, const Search::Settings& settings);

/// The same, designed, in one call: the rival that a learned controller is shown beside.
/// @throws InputError on a key of the specification, or on none if the model is at fault.
v1::Controller BestLinearFor(const v1::Model& model, const v1::Specification& lines);

/// The best PID for each reference, each on the input that its relative gain pairs it with.
v1::Controller TunePids(const TuningProblem& problem, const v1::Model& model,
                        const Search::Settings& settings);

}  // namespace rigloop

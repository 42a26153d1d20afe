#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/identification/record.h"

/// Whether a log's inputs move enough, and which part of it can be spared for validation.
namespace rigloop {

/// A run whose inputs never move, but whose outputs do, is a step from rest with the inputs at 0.
/// This puts that rest before it, and adds a note.
void AddRestBeforeSteps(Runs& runs, std::vector<std::string>& notes);

/// Sets each run's `fitted`, so that about the last `fraction` of the samples is held out, in whole
/// runs if there are several. The cut moves, with a note, until the inputs move on both sides of
/// it. If there is no such place, nothing is held out.
/// @throws InputError if the fraction or the number of samples will not do.
void HoldOut(Runs& runs, double fraction, std::vector<std::string>& notes);

/// @throws InputError if an input or output never moves, or the inputs move as one.
void RequireExcitation(const Runs& runs);

/// Why the fitted inputs cannot support a model of this order, if they cannot.
std::optional<std::string> MissingExcitation(const Runs& runs, int order);

}  // namespace rigloop

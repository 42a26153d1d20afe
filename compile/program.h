#pragma once

#include <memory>

#include "plant_sim/plant.h"
#include "rigloop/v1/plants.pb.h"
#include "runtime/ensemble_actor.h"
#include "runtime/program.h"

/// From messages, which must have passed Validate, to what runs in a tick.
namespace rigloop {

/// @throws InputError on a key of the controller, which must be designed.
ControllerConfig ControllerConfigOf(const v1::Controller& controller, const Ports& ports);

/// With no controller, the program passes raw signals.
/// @throws InputError on a key under `controller` or `task`.
Program ProgramOf(const Ports& ports, const v1::Controller* controller, const v1::Task& task,
                  SignalTable rig_signals = {});

/// The model's plant under the task's loads. @throws InputError on a key under `model` or `task`.
Plant PlantOf(const v1::Model& model, const v1::Task& task);

/// @throws InputError on a key under `task` if a reference starts where the plant cannot rest.
void RequireRestingPoints(const Plant& plant, const v1::Task& task);

/// @throws InputError on a key of the actor if it does not fit the controller.
std::unique_ptr<Actor> ActorOf(const v1::Actor& actor, const ActorPorts& ports);

PidGains FromProto(const v1::PidGains& gains);
v1::PidGains ToProto(const PidGains& gains);
EnsembleShape FromProto(const v1::EnsembleShape& shape);

v1::Layout LayoutOf(const v1::Model& model, const Program& program);

}  // namespace rigloop

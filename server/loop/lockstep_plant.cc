#include "server/loop/lockstep_plant.h"

namespace rigloop {

LockstepPlant::LockstepPlant(const Plant& plant, const Program& program)
    : program_(&program), plant_(plant), signals_(program.table().size()) {}

void LockstepPlant::Reset(uint64_t seed) {
  Random reference_random(seed, kReferenceStream);
  exploration_random_ = Random(seed, kExplorationStream);
  const std::vector<double> rest = program_->Draw(signals_, reference_random);
  plant_.Reset(seed, rest, program_->frame().applied.Span(signals_));
  Read();
  program_->Start(signals_);
  program_->Sense(signals_);
}

[[gnu::flatten]] void LockstepPlant::Step(std::span<const double> decision) {
  program_->controller().Send(signals_, decision);
  do {
    Act();
  } while (!Advance());
}

void LockstepPlant::Run(const Actor* actor, double authority, const Exploration& exploration,
                        const std::function<void(Signals)>& record) {
  signals_[program_->controller().authority()] = authority;
  for (bool deciding = true;; deciding = Advance()) {
    const bool last = program_->ended(signals_);
    if (deciding) program_->Decide(signals_, actor, exploration, exploration_random_);
    Act();
    record(signals_);
    if (last) return;
  }
}

void LockstepPlant::Read() {
  plant_.Read(program_->frame().outputs.Span(signals_),
              program_->task().exact_outputs().Span(signals_));
}

void LockstepPlant::Act() {
  program_->Command(signals_);
  program_->Act(signals_);
}

bool LockstepPlant::Advance() {
  plant_.Step(program_->frame().applied.Span(signals_));
  program_->Advance(signals_);
  Read();
  return program_->Sense(signals_);
}

}  // namespace rigloop

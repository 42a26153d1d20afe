#include "lab/identification/nonlinear/block_simulator.h"

#include "compile/model.h"
#include "compile/values.h"
#include "lab/identification/nonlinear/block_equations.h"
#include "plant_sim/traced_step.h"

namespace rigloop {
namespace {

constexpr double kNudge = 1e-8;
constexpr int kCopies = kLanes - 1;

}  // namespace

BlockSimulator::BlockSimulator(const BlockModel& model)
    : model_(&model),
      coefficient_count_(static_cast<int>(model.FreePlaces().size())),
      program_(Compile()),
      machine_(program_),
      inputs_(model.ports().inputs.size()) {}

FlatProgram BlockSimulator::Compile() const {
  const Ports& ports = model_->ports();
  const ScaledRuns& runs = model_->runs();
  v1::Model file;
  file.set_sample_time(ports.sample_time_s);
  for (const Channel& input : ports.inputs) file.add_inputs()->set_name(input.name);
  for (const Channel& output : ports.outputs) file.add_outputs()->set_name(output.name);
  // A model takes its parameters in the order of their names.
  const auto name_of = [](int place) { return fmt::format("coefficient{:04}", place); };
  for (const int place : model_->FreePlaces()) file.add_parameters()->set_name(name_of(place));
  const Speller spell = [&](int place) {
    const BlockModel::Coefficient& coefficient = model_->coefficients()[place];
    if (coefficient.role == BlockModel::Coefficient::kFixed)
      return fmt::format("({})", coefficient.value);
    return coefficient.role == BlockModel::Coefficient::kSize ? "abs(" + name_of(place) + ")"
                                                              : name_of(place);
  };
  *file.mutable_nonlinear() = EquationsOf(*model_, spell, InputFlaws::kInEquations);
  file.mutable_nonlinear()->set_substeps(1);

  Graph graph;
  TracedStep step{.inputs = graph.Inputs(kInputs, ports.input_count()),
                  .coefficients = graph.Inputs(kCoefficients, coefficient_count_),
                  .state = graph.Inputs(kState, file.nonlinear().states_size())};
  PlantOf(file).model->Trace(step);
  for (int j = 0; j < ports.output_count(); ++j) {
    step.state.push_back((step.outputs[j] - runs.y_scale.mean[j]) / runs.y_scale.deviation[j]);
  }
  return {graph, step.state};
}

std::vector<int> BlockSimulator::Offsets() const {
  std::vector<int> offsets;
  for (int i = 0; const int place : model_->FreePlaces()) {
    const BlockModel::Coefficient& coefficient = model_->coefficients()[place];
    if (coefficient.role == BlockModel::Coefficient::kOffset && !coefficient.block)
      offsets.push_back(i);
    ++i;
  }
  return offsets;
}

bool BlockSimulator::Start(const Vector& coefficients, const Vector& state, bool slopes) {
  const Matrix A = model_->CoreAt(coefficients).A;
  if (!A.allFinite() || Modes(A).poles.cwiseAbs().maxCoeff() > 1 + 1e-9) return false;
  nudged_ = slopes ? coefficient_count_ + state_count() : 0;
  Group nominal{.now = std::vector<Lanes>(program_.result_count()),
                .next = std::vector<Lanes>(program_.result_count())};
  for (const double value : coefficients) nominal.coefficients.push_back(Lanes::All(value));
  std::ranges::transform(state, nominal.now.begin(), Lanes::All);
  groups_.assign(std::max((nudged_ + kCopies - 1) / kCopies, 1), nominal);
  for (int j = 0; j < nudged_; ++j) {
    Group& group = groups_[j / kCopies];
    (j < coefficient_count_ ? group.coefficients[j]
                            : group.now[j - coefficient_count_])[1 + j % kCopies] += kNudge;
  }
  started_ = false;
  return true;
}

void BlockSimulator::Step(Group& group) {
  machine_.Run({group.now.data(), group.coefficients.data(), inputs_.data()}, group.next.data());
  std::swap(group.now, group.next);
}

void BlockSimulator::Advance(const Samples& drives, double* rows) {
  const Standardisation& scale = model_->runs().u_scale;
  const auto hold = [&](Eigen::Index k) {
    for (int i = 0; i < std::ssize(inputs_); ++i)
      inputs_[i].fill(scale.mean[i] + scale.deviation[i] * drives(1 + i, k));
  };
  // A step gives the outputs after it, so the initial state is that of the sample before the first.
  // One more step sets the blocks' own states to suit it.
  if (!std::exchange(started_, true)) {
    hold(0);
    for (Group& group : groups_) {
      Step(group);
      std::copy_n(group.next.begin(), state_count(), group.now.begin());
    }
  }
  const int outputs = model_->ports().output_count();
  const int first_output = program_.result_count() - outputs;
  for (Eigen::Index k = 0; k < drives.cols(); hold(k++)) {
    for (Group& group : groups_) Step(group);
    for (int i = 0; i < outputs; ++i, rows += nudged_ + 1) {
      for (int first = 0; first < nudged_; first += kCopies) {
        const Lanes& output = groups_[first / kCopies].now[first_output + i];
        for (int copy = 0; copy < std::min(kCopies, nudged_ - first); ++copy) {
          rows[first + copy] = (output[1 + copy] - output[0]) * (1 / kNudge);
        }
      }
      rows[nudged_] = groups_[0].now[first_output + i][0];
    }
  }
}

}  // namespace rigloop

#include <fmt/ranges.h>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <cmath>

#include "core/error.h"
#include "core/signals.h"
#include "lab/design/controller_design.h"
#include "lab/design/hinf_design.h"

namespace rigloop {
namespace {

using Names = std::vector<std::string>;

/// How much of its past the estimate of F keeps at each tick.
constexpr double kForgetting = 0.97;

Names DeparturesOf(const std::vector<Channel>& channels) {
  Names names;
  for (const Channel& channel : channels) names.push_back(LessOffset(channel.name, channel.offset));
  return names;
}

/// Writes a tracker as the parameters, signals and guide of a controller.
class HinfWriter {
 public:
  HinfWriter(const v1::Hinf& request, const Plant& plant, v1::Controller& controller)
      : request_(request),
        ports_(plant.ports),
        tracker_(DesignHinfFor(request, plant)),
        controller_(controller),
        x_(NumberedNames(controller.has_estimator() ? "x" : "hinf_x", tracker_.K.cols())),
        xd_(NumberedNames("hinf_xd", tracker_.Ad.rows())),
        q_(NumberedNames("hinf_q", tracker_.Kq.cols())) {}

  /// Defines x and x_d, and the bound that holds for the way in which x is found.
  void AddStates(const Plant& plant) {
    if (controller_.has_estimator()) {
      AddParameter(controller_, "hinf_gamma",
                   CertifyWithEstimator(tracker_, controller_.estimator()));
    } else {
      AddParameter(controller_, "hinf_gamma", tracker_.feedback.gamma);
      const Matrix from_outputs =
          plant.model->Linearise().C.completeOrthogonalDecomposition().pseudoInverse();
      for (int i = 0; i < from_outputs.rows(); ++i) {
        EachTick(x_[i], WeightedSum(from_outputs.row(i), DeparturesOf(ports_.outputs)));
      }
    }
    const Channel& tracked = ports_.outputs[ports_.tracked[0]];
    EachTick(xd_[0], LessOffset("reference", tracked.offset));
    if (xd_.size() > 1) EachTick(xd_[1], fmt::format("reference_rate/{}", request_.frequency()));
  }

  void AddGuide() {
    // The internal model advances on the previous tick's error, so it comes before that is renewed.
    const Names next = NumberedNames("hinf_q_next", static_cast<int>(q_.size()));
    for (size_t i = 0; i < q_.size(); ++i) EachTick(q_[i], next[i]);
    const std::string& tracked = ports_.outputs[ports_.tracked[0]].name;
    EachTick("hinf_error_change", fmt::format("{} - reference - hinf_error", tracked));
    EachTick("hinf_error", tracked + " - reference").set_initial(tracked + " - reference");
    for (int i = 0; i < std::ssize(q_); ++i) {
      EachTick(next[i], WeightedSum(tracker_.Ad.row(i), q_) + (i == 0 ? " + hinf_error" : ""));
    }
    for (int input = 0; input < ports_.input_count(); ++input) {
      Names terms;
      const auto add = [&](const char* prefix, const Matrix& gains, const Names& signals) {
        for (int j = 0; j < gains.cols(); ++j) {
          AddParameter(controller_, GainName(prefix, j, input), gains(input, j));
          terms.push_back(GainName(prefix, j, input) + "*" + signals[j]);
        }
      };
      add("k", tracker_.K, x_);
      add("kd", tracker_.Kd, xd_);
      add("kq", tracker_.Kq, q_);
      controller_.add_guide(
          LessOffset(fmt::to_string(fmt::join(terms, " + ")), -ports_.inputs[input].offset));
    }
  }

  /// The controller clips every decision to [-1, 1] after any noise. These reaches make that clip
  /// the projection onto a set of gains that the certificate covers.
  void AddActions() {
    if (!controller_.actions().empty()) {
      Refuse("", "chooses the actions, as others would void its certificate; remove `actions`");
    }
    const double largest = tracker_.Kd.cwiseAbs().maxCoeff();
    const double reach =
        request_.has_feedforward_reach()
            ? request_.feedforward_reach()
            : std::max(2 * tracker_.feedforward_spread, tracker_.uncertainty ? 0 : 0.1 * largest);
    // The error that a whole decision makes or mends.
    AddParameter(controller_, "hinf_error_scale",
                 request_.reference_scale() * (reach > 0 && largest > 0 ? reach / largest : 1));
    for (int input = 0; input < ports_.input_count(); ++input) {
      for (int j = 0; j < std::ssize(xd_); ++j) {
        AddAction(controller_, GainName("change_kd", j, input), ports_.inputs[input],
                  fmt::format("{}*{}", reach, xd_[j]));
      }
    }
    if (!tracker_.increment) return;
    // The change h S E is some H F E with |F| <= |S|, if h is H's least singular value; and
    // |S| <= 1 if each of its N entries is within 1 / sqrt(N).
    const auto& [H, E] = *tracker_.increment;
    const Eigen::SelfAdjointEigenSolver<Matrix> squares(H * H.transpose(), Eigen::EigenvaluesOnly);
    const double bound = std::sqrt(std::max(squares.eigenvalues()[0], 0.0) /
                                   static_cast<double>(H.rows() * E.rows()));
    // It acts on the departure from the reference's motion, so that it leaves tracking alone.
    Matrix weights(E.rows(), x_.size() + xd_.size());
    weights << E, -E * tracker_.regulator.Pi;
    for (int input = 0; input < ports_.input_count(); ++input) {
      for (int j = 0; j < E.rows(); ++j) {
        AddAction(controller_, GainName("change_k", j, input), ports_.inputs[input],
                  WeightedSum(bound * weights.row(j), Joined(x_, xd_)));
      }
    }
  }

  /// The least-squares fit of a scalar F to x+ - A x - B u = F H E x, over the recent past.
  void AddUncertaintyEstimate() {
    const Matrix HE = tracker_.uncertainty->H * tracker_.uncertainty->E;
    const HinfProblem& model = tracker_.problem;
    const Names before = NumberedNames("hinf_x_before", static_cast<int>(x_.size()));
    const Names pushes = NumberedNames("hinf_push", static_cast<int>(x_.size()));
    const Names surprises = NumberedNames("hinf_surprise", static_cast<int>(x_.size()));
    std::string fit, weight;
    for (int i = 0; i < HE.rows(); ++i) {
      EachTick(pushes[i], WeightedSum(HE.row(i), before));
      EachTick(surprises[i], fmt::format("{} - {} - {}", x_[i], WeightedSum(model.A.row(i), before),
                                         WeightedSum(model.B.row(i), DeparturesOf(ports_.inputs))));
      fit += fmt::format(" + {}*{}", pushes[i], surprises[i]);
      weight += fmt::format(" + {}^2", pushes[i]);
    }
    for (size_t i = 0; i < x_.size(); ++i) EachTick(before[i], x_[i]);
    EachTick("hinf_fit", fmt::format("{}*hinf_fit{}", kForgetting, fit));
    EachTick("hinf_weight", fmt::format("{}*hinf_weight{}", kForgetting, weight));
    EachTick("uncertainty_estimate", "hinf_weight > 0 ? clamp(hinf_fit/hinf_weight, -1, 1) : 0");
  }

  void AddObservation() {
    if (tracker_.uncertainty) AddUncertaintyEstimate();
    if (!controller_.observation().empty()) return;
    for (const std::string& name : xd_) {
      controller_.add_observation(fmt::format("{}/{}", name, request_.reference_scale()));
    }
    // The jumps of a reference make errors many times those that the actor can mend.
    controller_.add_observation("tanh(hinf_error/hinf_error_scale)");
    controller_.add_observation("tanh(hinf_error_change/hinf_error_scale)");
    if (tracker_.uncertainty) controller_.add_observation("uncertainty_estimate");
  }

 private:
  static Names Joined(Names first, const Names& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  v1::Signal& EachTick(const std::string& name, const std::string& value) {
    v1::Signal& signal = AddSignal(controller_, name, value);
    signal.set_every_tick(true);
    return signal;
  }

  std::string GainName(const char* prefix, int index, int input) const {
    const std::string suffix = ports_.input_count() > 1 ? "_" + ports_.inputs[input].name : "";
    return fmt::format("{}{}{}", prefix, index + 1, suffix);
  }

  const v1::Hinf& request_;
  const Ports& ports_;
  HinfTracker tracker_;
  v1::Controller& controller_;
  Names x_, xd_, q_;
};

}  // namespace

void AddHinfGuide(const v1::Hinf& request, const Plant& plant, v1::Controller& controller) {
  if (controller.guidance() == v1::Controller::HAND_OVER) {
    Refuse("", "cannot hand over, since its certificate rests on the guide");
  }
  HinfWriter writer(request, plant, controller);
  writer.AddStates(plant);
  writer.AddGuide();
  if (!request.learned()) return;
  writer.AddActions();
  writer.AddObservation();
}

}  // namespace rigloop

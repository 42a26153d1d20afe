#include "compile/program.h"
#include "lab/export/c_export.h"
#include "lab/export/c_text.h"

namespace rigloop {
namespace {

/// `activation` is C for what a layer passes on, from its `sum`.
std::string NetworkInC(const char* real, int widest, const char* activation = "sum < 0 ? 0 : sum") {
  return FillCTemplate("network.c",
                       {{"REAL", real}, {"WIDEST", CLiteral(widest)}, {"ACTIVATION", activation}});
}

std::string CentredInC(const v1::Actor::Centred& centred) {
  return NetworkInC("float", std::ranges::max(centred.widths()), "sum / sqrtf(1 + sum * sum)") +
         FillCTemplate("centred_actor.c",
                       {{"WIDTHS", CArray(centred.widths())},
                        {"LAYERS", CLiteral(centred.widths_size() - 1)},
                        {"WEIGHTS", CArray(centred.parameters())},
                        {"FEATURES", CLiteral(centred.widths(0) - centred.context())}});
}

std::string DenseInC(const v1::Actor::Dense& dense) {
  return NetworkInC("float", std::ranges::max(dense.widths())) +
         FillCTemplate("dense_actor.c", {{"WIDTHS", CArray(dense.widths())},
                                         {"LAYERS", CLiteral(dense.widths_size() - 1)},
                                         {"WEIGHTS", CArray(dense.parameters())}});
}

std::string EnsembleInC(const v1::Actor::Ensemble& ensemble) {
  const EnsembleShape shape = FromProto(ensemble.shape());
  const std::span<const double> all(ensemble.parameters().data(), shape.parameter_count());
  const int widest = std::max(std::ranges::max(shape.static_network.widths),
                              std::ranges::max(shape.dynamic_network.widths));
  return NetworkInC("double", widest) +
         FillCTemplate("ensemble_actor.c",
                       {{"MEMBERS", CLiteral(shape.members())},
                        {"KEEP_MEMORY", shape.keep_memory ? "1" : "0"},
                        {"STATIC_WIDTHS", CArray(shape.static_network.widths)},
                        {"STATIC_LAYERS", CLiteral(shape.static_network.layers())},
                        {"STATIC_WEIGHTS", CArray(all.first(shape.dynamic_offset()))},
                        {"DYNAMIC_WIDTHS", CArray(shape.dynamic_network.widths)},
                        {"DYNAMIC_LAYERS", CLiteral(shape.dynamic_network.layers())},
                        {"DYNAMIC_WEIGHTS",
                         CArray(all.first(shape.gains_offset()).subspan(shape.dynamic_offset()))},
                        {"GAINS", CArray(all.subspan(shape.gains_offset()))},
                        {"INNER_STEPS", CLiteral(shape.inner_steps)},
                        {"DT", CLiteral(shape.dt)},
                        {"MIX", CLiteral(shape.mix)},
                        {"INTEGRAL_LIMIT", CLiteral(shape.integral_limit)},
                        {"OUTPUT_LIMIT", CLiteral(shape.output_limit)}});
}

}  // namespace

std::string ActorInC(const v1::Actor& actor) {
  switch (actor.kind_case()) {
    case v1::Actor::kDense:
      return DenseInC(actor.dense());
    case v1::Actor::kCentred:
      return CentredInC(actor.centred());
    case v1::Actor::kPid:
      return FillCTemplate("pid_actor.c", {{"KP", CLiteral(actor.pid().kp())},
                                           {"KI", CLiteral(actor.pid().ki())},
                                           {"KD", CLiteral(actor.pid().kd())}});
    case v1::Actor::kEnsemble:
      return EnsembleInC(actor.ensemble());
    case v1::Actor::KIND_NOT_SET:
      break;
  }
  return "";
}

}  // namespace rigloop

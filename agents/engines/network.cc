#include "agents/engines/network.h"

#include <cmath>

#include "agents/engines/torch_engine.h"
#include "core/random.h"

namespace rigloop {

std::unique_ptr<Network> MakeNetwork(Engine engine, const DenseShape& shape, int batch) {
  return engine == Engine::kTorch ? Torch().make_network(shape, batch)
                                  : MakeFusedNetwork(shape, batch);
}

Floats InitialParameters(const DenseShape& shape, double last_scale, Random& random) {
  Floats parameters(shape.parameter_count());
  for (int layer = 0; layer < shape.layers(); ++layer) {
    const double bound =
        (layer + 1 == shape.layers() ? last_scale : 1) / std::sqrt(shape.widths[layer]);
    for (size_t i = shape.OffsetOf(layer); i < shape.OffsetOf(layer + 1); ++i) {
      parameters[i] = static_cast<float>(random.Uniform(-bound, bound));
    }
  }
  return parameters;
}

}  // namespace rigloop

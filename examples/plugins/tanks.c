/* Two water tanks, one draining into the other, as a plug-in. docs/models.md shows its use. */
#include <math.h>

#include "rigloop_plugin.h"

enum { AREA, OUTLET };

static void change(const double* level, const double* inflow, const double* p, double* rate) {
  const double between = p[OUTLET] * sqrt(fmax(level[0], 0));
  rate[0] = (inflow[0] - between) / p[AREA];
  rate[1] = (between - p[OUTLET] * sqrt(fmax(level[1], 0))) / p[AREA];
}

static void measure(const double* level, const double* inflow, const double* p, double* y) {
  (void)inflow;
  (void)p;
  y[0] = level[1];
}

const struct rigloop_plant* rigloop_plant_v1(void) {
  static const char* const names[] = {"area", "outlet"};
  static const double levels[] = {0.25, 0.25};
  static const struct rigloop_plant plant = {.states = 2,
                                             .inputs = 1,
                                             .outputs = 1,
                                             .parameters = 2,
                                             .parameter_names = names,
                                             .initial_state = levels,
                                             .continuous = 1,
                                             .change = change,
                                             .measure = measure};
  return &plant;
}

/* The C interface of a plant plug-in. docs/models.md says how to build and install one. */
#ifndef RIGLOOP_PLUGIN_H
#define RIGLOOP_PLUGIN_H

#ifdef __cplusplus
extern "C" {
#endif

/* The functions run inside the tick, on any thread, for many plants at once. They must not block,
 * allocate or keep state. x, u and p are the states, inputs and parameters. */
struct rigloop_plant {
  int states, inputs, outputs, parameters;
  const char* const* parameter_names; /* The model file gives their values. */
  const double* initial_state;        /* All zero if null. */
  int continuous;                     /* Whether change gives the derivative, or the next state. */
  void (*change)(const double* x, const double* u, const double* p, double* result);
  void (*measure)(const double* x, const double* u, const double* p, double* y);
};

/* The one function that a plug-in exports. */
const struct rigloop_plant* rigloop_plant_v1(void);

#ifdef __cplusplus
}
#endif

#endif

#pragma once

/// Compiles a function once for each vector width, and chooses among them at run time.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define RIGLOOP_VECTORISED \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define RIGLOOP_VECTORISED
#endif

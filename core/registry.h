#pragma once

/// A pointer to a function that another file of the namespace defines. It needs no declaration, so
/// a new plant, device or method is registered in one line. Use it outside anonymous namespaces.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none.
#define RIGLOOP_REGISTERED(Signature, name) \
  [] {                                      \
    extern Signature name;                  \
    return &name;                           \
  }()
// NOLINTEND(bugprone-macro-parentheses)

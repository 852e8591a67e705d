/* Include this first in a file whose loops interleave independent chains of operations. GCC would
 * otherwise put each chain back in one piece, and the CPU could not overlap them. Define
 * INTERLEAVE_FOR_ME to have it do the interleaving too. */
#include <seedwell/inline.h>

#if SW_FOR_SPEED && !defined(__clang__)
#pragma GCC optimize("no-tree-ter", "no-tree-reassoc", "no-tree-slp-vectorize", "fp-contract=off")
#ifdef INTERLEAVE_FOR_ME
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif
#endif

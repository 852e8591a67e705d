/* The frameworks' kernels, restated on the libraries that they are built on. */
#ifndef SW_TEST_ORACLES_H
#define SW_TEST_ORACLES_H

#include "request.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Paddle's CPU kernels on libstdc++. Returns the draws taken from the engine. */
uint64_t oracle_libstdcxx(const request *wanted, void *out);

/* The GPU kernels on cuRAND's device headers, a thread at a time. Returns the most words that any
 * thread read. */
uint64_t oracle_curand(const request *wanted, void *out);

#ifdef __cplusplus
}
#endif

#endif

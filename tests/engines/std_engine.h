/* The C++ library's std::mt19937_64, as an oracle. */
#ifndef SW_STD_ENGINE_H
#define SW_STD_ENGINE_H

#include <seedwell/mt19937_64.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Seeds, discards `skipped` draws, writes the next `count`, and reports the state that is left. */
void std_engine_run(uint64_t seed, bool direct, uint64_t skipped, uint64_t *out, size_t count,
                    sw_engine *after);

#ifdef __cplusplus
}
#endif

#endif

#include "std_engine.h"

#include <algorithm>
#include <functional>
#include <random>
#include <sstream>

void std_engine_run(uint64_t seed, bool direct, uint64_t skipped, uint64_t *out, size_t count,
                    sw_engine *after)
{
    std::seed_seq sequence{seed};
    std::mt19937_64 engine = direct ? std::mt19937_64(seed) : std::mt19937_64(sequence);
    engine.discard(skipped);
    std::generate_n(out, count, std::ref(engine));

    /* libstdc++ prints the words and then the position. */
    std::stringstream text;
    text << engine;
    for (uint64_t &word : after->words)
        text >> word;
    text >> after->position;
}

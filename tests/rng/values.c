/* Writes 8 bytes for each call of a fixed round, and then the state. usage: values SEED OFFSET */
#include <seedwell/rng.h>

#include <stdio.h>
#include <stdlib.h>

static void put_word(uint64_t value)
{
    fwrite(&value, sizeof value, 1, stdout);
}

static void put_real(double value)
{
    fwrite(&value, sizeof value, 1, stdout);
}

int main(int argc, char **argv)
{
    sw_rng rng;
    sw_rng_state state;
    if (argc != 3 ||
        sw_rng_open(&rng, strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10), NULL))
        return 1;
    for (uint64_t round = 0; round < 1000; round++) {
        put_real(sw_rng_normal(&rng));
        put_real(sw_rng_uniform(&rng));
        put_word(sw_rng_below(&rng, round + 1));
        put_real(sw_rng_exponential(&rng));
        put_word(sw_rng_below(&rng, (UINT64_C(1) << 63) + round)); /* which rejects half */
        put_word(sw_rng_bits(&rng));
    }
    return sw_rng_save(&rng, &state, NULL) || fwrite(&state, sizeof state, 1, stdout) != 1;
}

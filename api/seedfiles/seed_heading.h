/* What a heading or a key says about the numbers under it. */
#ifndef SW_API_SEEDFILES_SEED_HEADING_H
#define SW_API_SEEDFILES_SEED_HEADING_H

#include <stdbool.h>

typedef enum heading_fit {
    FIT_NONE,
    FIT_COUNT,  /* n_seeds, SeedIndex: about seeds, but its numbers are none */
    FIT_RIVAL,  /* random_state, rng: may be seeds, though it does not say so */
    FIT_WEAK,   /* seed_no, seed_offset */
    FIT_STRONG, /* data_seed, RNG seeds, seed_2, seed used */
    FIT_EXACT   /* seed, seeds */
} heading_fit;

heading_fit seed_heading_fit(const char *heading);

/* Such as "run", "index" and "start": it numbers the seeds or bounds them. */
bool seed_heading_is_counter(const char *heading);

/* Whether the text has a seed of its own, as in "seed=4711". */
bool seed_heading_has_value(const char *text);

#endif

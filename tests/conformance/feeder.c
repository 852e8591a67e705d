/* Writes native `bits` to standard output without end, for a test battery to read. */
#include <seedwell/random.h>

#include <stdio.h>
#include <string.h>

enum {
    BATCH_WORDS = 1 << 14,
    DRAW_WORDS = 16, /* as short as a draw for one bias vector */
    SEEDS = 64
};

static sw_status slice(uint32_t *words, int64_t count, sw_draw draw, int64_t start, sw_error *error)
{
    sw_tensor out = sw_vector_of(words, SW_U32, count);
    draw.shard = &(sw_shard){.ndim = 1, .shape = {SW_MAX_ELEMENTS}, .start = {start}};
    return sw_bits(&out, &draw, NULL, error);
}

/* One draw, in order. */
static sw_status one_draw(uint32_t *words, int64_t batch, sw_error *error)
{
    return slice(words, BATCH_WORDS, (sw_draw){.seed = 1}, batch * BATCH_WORDS, error);
}

/* Short draws at consecutive offsets, one after another. */
static sw_status consecutive_draws(uint32_t *words, int64_t batch, sw_error *error)
{
    sw_status status = SW_OK;
    for (int i = 0; i < BATCH_WORDS && status == SW_OK; i += DRAW_WORDS) {
        sw_tensor out = sw_vector_of(words + i, SW_U32, DRAW_WORDS);
        sw_draw draw = {.seed = 1, .offset = (batch * BATCH_WORDS + i) / DRAW_WORDS * SW_DRAW_COST};
        status = sw_bits(&out, &draw, NULL, error);
    }
    return status;
}

/* The same draw under seeds 0 to 63, a word from each in turn. */
static sw_status neighbouring_seeds(uint32_t *words, int64_t batch, sw_error *error)
{
    enum {
        EACH = BATCH_WORDS / SEEDS
    };
    for (int seed = 0; seed < SEEDS; seed++) {
        uint32_t own[EACH];
        sw_status status = slice(own, EACH, (sw_draw){.seed = seed}, batch * EACH, error);
        if (status != SW_OK)
            return status;
        for (int i = 0; i < EACH; i++)
            words[i * SEEDS + seed] = own[i];
    }
    return SW_OK;
}

int main(int argc, char **argv)
{
    const char *stream = argc == 2 ? argv[1] : "";
    sw_status (*fill)(uint32_t *, int64_t, sw_error *) =
        strcmp(stream, "one-draw") == 0             ? one_draw
        : strcmp(stream, "consecutive-draws") == 0  ? consecutive_draws
        : strcmp(stream, "neighbouring-seeds") == 0 ? neighbouring_seeds
                                                    : NULL;
    if (!fill) {
        fputs("usage: feeder one-draw|consecutive-draws|neighbouring-seeds\n", stderr);
        return 2;
    }
    static uint32_t words[BATCH_WORDS];
    sw_error error;
    for (int64_t batch = 0; fill(words, batch, &error) == SW_OK; batch++)
        if (fwrite(words, sizeof words, 1, stdout) != 1)
            return 0;
    fprintf(stderr, "feeder: %s\n", error.message);
    return 1;
}

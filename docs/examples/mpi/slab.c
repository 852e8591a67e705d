/* Sends particles through a slab on any number of MPI ranks, with the same answer.
 * usage: slab KEY PARTICLES
 *
 * A particle's numbers follow from the key and its own number alone. So it does not matter which
 * rank takes it, or how many numbers the others used. */
#include <seedwell/cursor.h>
#include <seedwell/rng.h>

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const double thickness = 2; /* in mean free paths */
static const double albedo = 0.9;  /* the chance that a collision scatters */

enum fate {
    REFLECTED,
    ABSORBED,
    TRANSMITTED,
    FATE_COUNT
};

static sw_error error;

static void check(sw_status status)
{
    if (status != SW_OK) {
        fprintf(stderr, "slab: %s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void take_grant(const char *key, uint64_t particles, sw_cursor_blob *blob)
{
    sw_client *client = NULL;
    sw_cursor *cursor = NULL;
    sw_cursor_source source = {
        .generator = "default", .increment = particles * SW_DRAW_COST, .key = key};
    check(sw_client_new(NULL, &client, &error));
    check(sw_cursor_take(client, &source, &cursor, &error));
    check(sw_cursor_address(cursor, 1, SW_DRAW_COST, &error));
    check(sw_cursor_save(cursor, blob, &error));
    printf("record %" PRIu64 "\n", sw_cursor_describe(cursor).record);
    fflush(stdout);
    sw_cursor_free(cursor);
    sw_client_free(client);
}

static enum fate follow(sw_rng *rng)
{
    double x = 0, direction = 1;
    for (;;) {
        x += direction * sw_rng_exponential(rng);
        if (x < 0)
            return REFLECTED;
        if (x > thickness)
            return TRANSMITTED;
        if (sw_rng_uniform(rng) >= albedo)
            return ABSORBED;
        direction = 2 * sw_rng_uniform(rng) - 1;
    }
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char *end = NULL;
    uint64_t particles = argc == 3 ? strtoull(argv[2], &end, 10) : 0;
    if (!particles || particles > UINT64_MAX / SW_DRAW_COST || *end) {
        fputs("usage: slab KEY PARTICLES\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    sw_cursor_blob blob = {0};
    sw_cursor *cursor = NULL;
    if (rank == 0)
        take_grant(argv[1], particles, &blob);
    MPI_Bcast(&blob, sizeof blob, MPI_BYTE, 0, MPI_COMM_WORLD);
    check(sw_cursor_resume(blob.bytes, blob.size, "from rank 0", NULL, &cursor, &error));

    /* Integers add up alike in any order. Floats would not. */
    uint64_t counts[FATE_COUNT] = {0}, totals[FATE_COUNT] = {0};
    for (uint64_t particle = (uint64_t)rank; particle < particles; particle += (uint64_t)ranks) {
        sw_rng rng;
        check(sw_rng_open_at(&rng, cursor, particle, 0, &error));
        counts[follow(&rng)]++;
    }
    MPI_Reduce(counts, totals, FATE_COUNT, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("reflected %" PRIu64 "\nabsorbed %" PRIu64 "\ntransmitted %" PRIu64 "\n",
               totals[REFLECTED], totals[ABSORBED], totals[TRANSMITTED]);

    sw_cursor_free(cursor);
    MPI_Finalize();
    return 0;
}

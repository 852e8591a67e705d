/* Estimates pi on any number of MPI ranks, with the same answer. usage: pi KEY STEPS
 *
 * The work is cut into steps, and a step's numbers follow from the key and the step alone. So it
 * does not matter which rank takes it, and the daemon is needed only for the first moment. */
#include <seedwell/cursor.h>
#include <seedwell/random.h>

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    POINTS_PER_STEP = 1 << 14
};

/* The places in a step that draw. */
enum {
    SITE_X,
    SITE_Y,
    SITE_COUNT
};

static sw_error error;

static void check(sw_status status)
{
    if (status != SW_OK) {
        fprintf(stderr, "pi: %s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static sw_cursor_blob take_grant(const char *key, uint64_t steps)
{
    sw_client *client = NULL;
    sw_cursor *cursor = NULL;
    sw_cursor_blob blob = {0};
    sw_cursor_source source = {
        .generator = "default", .increment = steps * SITE_COUNT * SW_DRAW_COST, .key = key};
    check(sw_client_new(NULL, &client, &error));
    check(sw_cursor_take(client, &source, &cursor, &error));
    check(sw_cursor_address(cursor, SITE_COUNT, SW_DRAW_COST, &error));
    check(sw_cursor_save(cursor, &blob, &error));
    printf("record %" PRIu64 "\n", sw_cursor_describe(cursor).record);
    fflush(stdout);
    sw_cursor_free(cursor);
    sw_client_free(client);
    return blob;
}

static uint64_t count_hits(const sw_cursor *cursor, uint64_t step)
{
    static float points[SITE_COUNT][POINTS_PER_STEP];
    for (uint32_t site = 0; site < SITE_COUNT; site++) {
        sw_draw draw = {0};
        sw_tensor out = sw_vector_of(points[site], SW_F32, POINTS_PER_STEP);
        check(sw_cursor_at(cursor, step, site, &draw, &error));
        check(sw_uniform(&out, 0, 1, &draw, NULL, &error));
    }
    uint64_t hits = 0;
    for (int i = 0; i < POINTS_PER_STEP; i++) {
        double x = points[SITE_X][i], y = points[SITE_Y][i];
        hits += x * x + y * y < 1;
    }
    return hits;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char *end = NULL;
    uint64_t steps = argc == 3 ? strtoull(argv[2], &end, 10) : 0;
    if (!steps || steps > UINT32_MAX || *end) {
        fputs("usage: pi KEY STEPS\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    sw_cursor_blob blob = rank == 0 ? take_grant(argv[1], steps) : (sw_cursor_blob){0};
    MPI_Bcast(&blob, sizeof blob, MPI_BYTE, 0, MPI_COMM_WORLD);
    sw_cursor *cursor = NULL;
    check(sw_cursor_resume(blob.bytes, blob.size, "from rank 0", NULL, &cursor, &error));

    /* Integers add up alike in any order. Floats would not. */
    uint64_t hits = 0, total = 0;
    for (uint64_t step = (uint64_t)rank; step < steps; step += (uint64_t)ranks)
        hits += count_hits(cursor, step);
    MPI_Reduce(&hits, &total, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("hits %" PRIu64 "\npi %.6f\n", total,
               4.0 * (double)total / ((double)steps * POINTS_PER_STEP));

    sw_cursor_free(cursor);
    MPI_Finalize();
    return 0;
}

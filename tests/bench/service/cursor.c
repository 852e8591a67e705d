/* Prints the nanoseconds of a sequential and of an addressed step, through the shared library. */
#include <seedwell/cursor.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    STEPS = 1 << 22,
    ROUNDS = 15
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_steps(bool addressed)
{
    sw_cursor *cursor = NULL;
    if (sw_cursor_on_item(&(sw_item){.plan = "bench", .seed = 1}, &cursor, NULL) ||
        (addressed && sw_cursor_address(cursor, 8, SW_DRAW_COST, NULL)))
        abort();
    sw_draw draw = {0};
    unsigned failed = 0;
    double start = now_ns();
    if (addressed)
        for (uint32_t i = 0; i < STEPS; i++)
            failed |= sw_cursor_at(cursor, i / 8, i % 8, &draw, NULL);
    else
        for (uint32_t i = 0; i < STEPS; i++)
            failed |= sw_cursor_next(cursor, SW_DRAW_COST, &draw, NULL);
    double elapsed = now_ns() - start;
    if (failed || draw.offset != (uint64_t)(STEPS - 1) * SW_DRAW_COST)
        abort();
    sw_cursor_free(cursor);
    return elapsed / STEPS;
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        double sequential = time_steps(false);
        printf("%.3f %.3f\n", sequential, time_steps(true));
    }
    return 0;
}

/* The same fills from C, for the share of its rate that Python keeps. */
#include <seedwell/random.h>

SW_API sw_status fill_repeatedly(bool is_normal, float *data, int64_t count, int threads,
                                 int64_t repeats);

sw_status fill_repeatedly(bool is_normal, float *data, int64_t count, int threads, int64_t repeats)
{
    sw_tensor out = sw_vector_of(data, SW_F32, count);
    sw_exec exec = {.threads = threads};
    sw_status status = SW_OK;
    for (sw_draw draw = {.seed = 1}; repeats-- && !status; draw.offset += SW_DRAW_COST)
        status = (is_normal ? sw_normal : sw_uniform)(&out, 0, 1, &draw, &exec, NULL);
    return status;
}

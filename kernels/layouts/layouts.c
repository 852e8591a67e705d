/* The way from the op table into the layouts, and what they share on the CPU. */
#include "layouts/layouts.h"

#include "cpu/per_isa.h"
#include "fail.h"
#include "layouts/loops.h"

#include <inttypes.h>

ISA_DECLARE(const layout_loops, layout_loops);

const layout_loops *layout_current_loops(void)
{
    return ISA_CHOOSE(layout_loops);
}

void layout_write(const recipe *how, const kernel_span *span, uint64_t first,
                  const variate *variates, size_t count)
{
    uint64_t skipped = first - span->first;
    const char *input =
        how->in_bytes ? (const char *)span->inputs[0] + skipped * how->in_bytes : NULL;
    layout_current_loops()->finish(how, variates, count, input,
                                   (char *)span->out + skipped * how->out_bytes);
}

sw_status layout_walk(const kernel *self, const sw_call *call,
                      void (*run)(const kernel *, const kernel_span *), void *context,
                      sw_error *error)
{
    kernel walker = *self;
    walker.run = run;
    memcpy(&walker.constants[LAYOUT_CONTEXT_WORD], &context, sizeof context);
    sw_call alone = *call;
    alone.exec.threads = 1;
    return kernel_walk(&walker, &alone, error);
}

void *layout_context(const kernel *walker)
{
    void *context;
    memcpy(&context, &walker->constants[LAYOUT_CONTEXT_WORD], sizeof context);
    return context;
}

static sw_status check_probabilities(const kernel *self, const kernel_span *span, sw_error *error)
{
    recipe how = layout_recipe(self);
    for (size_t i = 0; i < span->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)span->inputs[0] + i * how.in_bytes, how.in_bytes);
        double p = value_of_bits(how.dtype, bits);
        if (!(p >= 0 && p <= 1))
            return sw_fail(error, SW_INVALID, "bernoulli: p holds %g, which is not in [0, 1]", p);
    }
    return SW_OK;
}

sw_status layouts_prepare(const sw_call *call, kernel *out, sw_error *error)
{
    recipe how;
    sw_status status = recipe_of(call, &how, error);
    if (status != SW_OK)
        return status;
    memcpy(out->constants, &how, sizeof how);
    if (how.step == STEP_BELOW_INPUT || how.step == STEP_AT_MOST_INPUT)
        out->check = check_probabilities;
    return call->draw.layout == SW_PADDLE_CPU ? paddle_cpu_prepare(call, out, error)
                                              : grid_prepare(call, out, error);
}

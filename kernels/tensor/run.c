/* Runs a plan over a span on the CPU.
 *
 * Casts, before the action or after it, are loops of their own. They hand over through buffers that
 * stay in the first-level cache, so a span goes through a tile at a time. */
#include "tensor/loops.h"
#include "tensor/plan.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum {
    TILE_BYTES = 4096,
    BLOCK_BYTES = LOOP_BLOCK * sizeof(element), /* the most */
    LINE_BYTES = 64,
    STREAM_BYTES = 256 << 10,  /* a shorter span may be a buffer that its owner reads at once */
    STREAM_BURST_BYTES = 1024, /* after longer bursts of stores, the loads have run dry */
    PREFETCH_BYTES = 2048
};

typedef struct runner {
    const tensor_plan *plan;
    const tensor_loops *loops;
    int operand_count;
    sw_dtype result;
    bool casts;
} runner;

static bool same_bits(sw_dtype a, sw_dtype b)
{
    return a == b || (dtype_in(a, SW_INTEGER_DTYPES) && dtype_in(b, SW_INTEGER_DTYPES) &&
                      dtype_bytes(a) == dtype_bytes(b));
}

static loop_input input_of(const char *data, sw_dtype dtype)
{
    return (loop_input){data, LOOP_BLOCK * dtype_bytes(dtype)};
}

/* At most a tile. */
static void cast(const runner *r, sw_dtype to, char *out, sw_dtype from, loop_input in,
                 size_t blocks)
{
    _Alignas(64) char halfway[TILE_BYTES];
    if (!loop_of_cast(r->loops, to, from)) {
        loop_of_cast(r->loops, loop_hub(from), from)(halfway, &in, blocks);
        from = loop_hub(from);
        in = input_of(halfway, from);
    }
    loop_of_cast(r->loops, to, from)(out, &in, blocks);
}

/* At most a tile, if the plan casts. */
static void run_blocks(const runner *r, char *out, const loop_input *given, size_t blocks)
{
    _Alignas(64) char tiles[PLAN_OPERANDS + 1][TILE_BYTES];
    const tensor_plan *plan = r->plan;
    loop_input in[PLAN_OPERANDS];
    for (int k = 0; k < r->operand_count; k++) {
        sw_dtype wanted = action_operand_dtype(plan->action, plan->dtype, k);
        in[k] = given[k];
        if (r->casts && !same_bits(wanted, plan->operands[k].dtype)) {
            cast(r, wanted, tiles[k], plan->operands[k].dtype, given[k], blocks);
            in[k] = input_of(tiles[k], wanted);
        }
    }

    bool casts_result = r->casts && !same_bits(plan->out, r->result);
    loop_input result = given[0];
    if (plan->action != ELEMENT_COPY) {
        char *to = casts_result ? tiles[PLAN_OPERANDS] : out;
        r->loops->act[plan->action][action_code_dtype(plan->action, plan->dtype)](to, in, blocks);
        result = input_of(to, r->result);
    }
    if (casts_result)
        cast(r, plan->out, out, r->result, result, blocks);
    else if (result.data != out)
        memcpy(out, result.data, blocks * result.step_bytes);
}

/* Fewer elements than a block go through whole blocks on the stack. */
static void run_remainder(const runner *r, char *out, const loop_input *given, size_t count)
{
    _Alignas(64) char padded[PLAN_OPERANDS + 1][BLOCK_BYTES];
    loop_input in[PLAN_OPERANDS] = {0};
    for (int k = 0; k < r->operand_count; k++) {
        in[k] = given[k];
        if (given[k].step_bytes) {
            memset(padded[k], 0, given[k].step_bytes);
            in[k].data = memcpy(padded[k], given[k].data, given[k].step_bytes / LOOP_BLOCK * count);
        }
    }
    run_blocks(r, padded[PLAN_OPERANDS], in, 1);
    memcpy(out, padded[PLAN_OPERANDS], count * dtype_bytes(r->plan->out));
}

#if defined(__SSE2__)
/* Writing past the cache saves reading each line of the output first. */
static void stream_blocks(const runner *r, char *out, const loop_input *in, size_t blocks)
{
    _Alignas(64) char tile[TILE_BYTES];
    for (int k = 0; k < r->operand_count; k++)
        for (size_t at = 0; at < blocks * in[k].step_bytes; at += LINE_BYTES)
            __builtin_prefetch(in[k].data + at + PREFETCH_BYTES);
    run_blocks(r, tile, in, blocks);
    size_t size = blocks * LOOP_BLOCK * dtype_bytes(r->plan->out);
    for (size_t at = 0; at < size; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(out + at), _mm_load_si128((const __m128i *)(tile + at)));
}

static bool should_stream(const runner *r, const kernel_span *span)
{
    size_t size = dtype_bytes(r->plan->out);
    if (!r->plan->streams || span->count * size < STREAM_BYTES || (uintptr_t)span->out % size)
        return false;
    for (int i = 0; i < SW_MAX_ARGS; i++)
        if (span->inputs[i] == span->out)
            return false;
    return true;
}
#define finish_streaming _mm_sfence
#else
#define stream_blocks run_blocks
#define should_stream(r, span) false
#define finish_streaming()
#endif

static void fill_block(char *block, const plan_operand *operand)
{
    element pattern = element_repeated(operand->dtype, operand->number);
    for (int at = 0; at < dtype_bytes(operand->dtype) * LOOP_BLOCK; at += sizeof pattern)
        memcpy(block + at, &pattern, sizeof pattern);
}

/* Notes a cast, and gives the widest element on its way. */
static int plan_cast(runner *r, sw_dtype to, sw_dtype from, int widest)
{
    if (same_bits(to, from))
        return widest;
    r->casts = true;
    sw_dtype stop = loop_of_cast(r->loops, to, from) ? to : loop_hub(from);
    widest = dtype_bytes(to) > widest ? dtype_bytes(to) : widest;
    return dtype_bytes(stop) > widest ? dtype_bytes(stop) : widest;
}

static void advance(const runner *r, char **out, loop_input *in, size_t count)
{
    *out += count * dtype_bytes(r->plan->out);
    for (int k = 0; k < r->operand_count; k++)
        in[k].data += in[k].step_bytes / LOOP_BLOCK * count;
}

void tensor_run(const kernel *self, const kernel_span *span)
{
    _Alignas(64) char numbers[PLAN_OPERANDS][BLOCK_BYTES];
    runner r = {.plan = plan_of(self), .loops = ISA_CHOOSE(tensor_loops)};
    r.operand_count = action_operand_count(r.plan->action);
    r.result = action_result_dtype(r.plan->action, r.plan->dtype);

    loop_input in[PLAN_OPERANDS] = {0};
    int widest = plan_cast(&r, r.plan->out, r.result, dtype_bytes(r.result));
    for (int k = 0; k < r.operand_count; k++) {
        const plan_operand *operand = &r.plan->operands[k];
        widest = plan_cast(&r, action_operand_dtype(r.plan->action, r.plan->dtype, k),
                           operand->dtype, widest);
        if (operand->arg >= 0) {
            in[k] = input_of(span->inputs[operand->arg], operand->dtype);
        } else {
            fill_block(numbers[k], operand);
            in[k].data = numbers[k];
        }
    }

    char *out = span->out;
    size_t left = span->count;
    bool streams = should_stream(&r, span);
    size_t head = streams ? -(uintptr_t)out % LINE_BYTES / dtype_bytes(r.plan->out) : 0;
    if (head) {
        run_remainder(&r, out, in, head);
        advance(&r, &out, in, head);
        left -= head;
    }
    size_t most = r.casts || streams ? TILE_BYTES / LOOP_BLOCK / (size_t)widest : SIZE_MAX;
    size_t burst = STREAM_BURST_BYTES / LOOP_BLOCK / dtype_bytes(r.plan->out);
    most = streams && burst < most ? burst : most;
    while (left >= LOOP_BLOCK) {
        size_t blocks = left / LOOP_BLOCK < most ? left / LOOP_BLOCK : most;
        (streams ? stream_blocks : run_blocks)(&r, out, in, blocks);
        advance(&r, &out, in, blocks * LOOP_BLOCK);
        left -= blocks * LOOP_BLOCK;
    }
    if (left)
        run_remainder(&r, out, in, left);
    if (streams)
        finish_streaming();
}

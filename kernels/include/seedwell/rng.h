/* One value at a time, from a small buffered generator.
 *
 *     sw_rng rng;
 *     if (sw_rng_open(&rng, seed, offset, &error) == SW_OK)
 *         x = sw_rng_uniform(&rng) + sw_rng_normal(&rng);
 *
 * A generator is one native draw: it takes SW_DRAW_COST offsets, however many values it gives. It
 * holds no resource, so there is nothing to close. Any compiler flags give the same values. */
#ifndef SEEDWELL_RNG_H
#define SEEDWELL_RNG_H

#include <seedwell/status.h>

#include <stddef.h>
#include <stdint.h>

/* The three sequences of a generator. Drawing from one does not move the others. */
typedef enum sw_rng_kind {
    SW_RNG_WORDS, /* for bits, uniforms and integers */
    SW_RNG_NORMALS,
    SW_RNG_EXPONENTIALS,
    SW_RNG_KINDS
} sw_rng_kind;

enum {
    SW_RNG_BUFFER = 256 /* values of each kind */
};

#define SW_RNG_LENGTH ((uint64_t)1 << 54)       /* of each sequence */
#define SW_RNG_ITEM_STREAMS ((uint64_t)1 << 44) /* generators that one item has */

/* The members are private. Pass it by address: a copy would repeat numbers, so it gives none.
 * For the same reason, only the first thread to draw from it may draw. */
typedef struct sw_rng {
    uint64_t next[SW_RNG_KINDS]; /* `key` plus the place of the next value in its buffer */
    uint64_t key;                /* sw_rng_key, in the thread that draws; 0 until one does */
    uint64_t mark, home, epoch;  /* whether it is open, at what address, and in which process */
    uint64_t seed, offset;
    uint64_t made[SW_RNG_KINDS];  /* the position in its sequence of the end of each buffer */
    uint64_t batch[SW_RNG_KINDS]; /* the size of the last fill */
    uint64_t padding;
    union {
        uint64_t words[SW_RNG_BUFFER];
        double reals[SW_RNG_BUFFER];
    } buffers[SW_RNG_KINDS];
} sw_rng;

/* ---- Opening. Each call that fails leaves the generator closed, so that it gives nothing. ---- */

/* The offset is a multiple of 4. Only this way of opening is in the kernels alone. */
SW_API sw_status sw_rng_open(sw_rng *rng, uint64_t seed, uint64_t offset, sw_error *error);

struct sw_cursor;
struct sw_item;

/* On the draw that sw_cursor_next or sw_cursor_at gives. The cursor may then be freed. */
SW_API sw_status sw_rng_open_next(sw_rng *rng, struct sw_cursor *cursor, sw_error *error);
SW_API sw_status sw_rng_open_at(sw_rng *rng, const struct sw_cursor *cursor, uint64_t step,
                                uint32_t site, sw_error *error);

/* Generator number `stream` of an item, or of the item that `seedwell exec` gave this process. */
SW_API sw_status sw_rng_open_item(sw_rng *rng, const struct sw_item *item, uint64_t stream,
                                  sw_error *error);
SW_API sw_status sw_rng_open_inherited(sw_rng *rng, uint64_t stream, sw_error *error);

/* ---- Saving and moving ---- */

/* Plain data, the same on every machine and in every release. */
typedef struct sw_rng_state {
    uint64_t seed, offset;
    uint64_t drawn[SW_RNG_KINDS];
    uint64_t checksum;
} sw_rng_state;

SW_API sw_status sw_rng_save(const sw_rng *rng, sw_rng_state *out, sw_error *error);

/* Goes on exactly where the saved generator stood, so it takes that generator's place. A damaged
 * state gives SW_CORRUPT. */
SW_API sw_status sw_rng_resume(sw_rng *rng, const sw_rng_state *state, sw_error *error);

/* `to` goes on where `from` stood, and `from` is closed. */
SW_API sw_status sw_rng_move(sw_rng *to, sw_rng *from, sw_error *error);

/* Declares that whoever drew from the generator so far will draw no more, so that this copy, this
 * child of a fork or the next thread may go on. */
SW_API sw_status sw_rng_adopt(sw_rng *rng, sw_error *error);

/* ---- Failure ---- */

/* A draw has no status to return, so one that could repeat a number, or has none to give, calls a
 * handler. The handler ends the program, throws or jumps; if it returns, sw_rng_abort follows. */
typedef void sw_rng_handler(const sw_error *error);

/* Prints the message and aborts. Define SW_RNG_HANDLER before this header to choose another. */
SW_API void sw_rng_abort(const sw_error *error) __attribute__((noreturn));
#ifndef SW_RNG_HANDLER
#define SW_RNG_HANDLER sw_rng_abort
#endif

/* ---- What the inline calls are made of ---- */

/* Takes the next value when the inline test fails, and returns its place in the buffer. */
SW_API size_t sw_rng_refill(sw_rng *rng, sw_rng_kind kind, sw_rng_handler *handler);
SW_API void sw_rng_refuse_bound(sw_rng_handler *handler) __attribute__((noreturn));

/* Changes in the child of each fork. */
#ifdef __cplusplus
SW_API uint64_t sw_rng_epoch;
#else
SW_API extern uint64_t sw_rng_epoch;
#endif

/* Differs in a copy, in another thread and in the child of a fork. Each of those then seems to be
 * far outside its buffer, so the one test that finds an empty buffer finds them too. */
static inline uint64_t sw_rng_key(const sw_rng *rng)
{
#ifdef __x86_64__
    uintptr_t thread;
    __asm__("mov {%%fs:0, %0|%0, qword ptr fs:[0]}" : "=r"(thread));
#else
    uintptr_t thread = (uintptr_t)__builtin_thread_pointer();
#endif
    return (uintptr_t)rng + thread + sw_rng_epoch;
}

static inline size_t sw_rng_take(sw_rng *rng, sw_rng_kind kind, sw_rng_handler *handler)
{
    uint64_t next = rng->next[kind], place = next - sw_rng_key(rng);
    if (__builtin_expect(place >= SW_RNG_BUFFER, 0))
        return sw_rng_refill(rng, kind, handler);
    rng->next[kind] = next + 1;
    return place;
}

static inline uint64_t sw_rng_take_word(sw_rng *rng, sw_rng_handler *handler)
{
    size_t place = sw_rng_take(rng, SW_RNG_WORDS, handler);
    return rng->buffers[SW_RNG_WORDS].words[place];
}

static inline double sw_rng_take_real(sw_rng *rng, sw_rng_kind kind, sw_rng_handler *handler)
{
    size_t place = sw_rng_take(rng, kind, handler);
    return rng->buffers[kind].reals[place];
}

/* Both steps are exact, so no compiler flag or rounding mode changes the result. */
static inline double sw_rng_take_uniform(sw_rng *rng, sw_rng_handler *handler)
{
    return (double)(int64_t)(sw_rng_take_word(rng, handler) >> 11) * (1.0 / 9007199254740992.0);
}

/* Lemire's method. */
static inline uint64_t sw_rng_take_below(sw_rng *rng, uint64_t bound, sw_rng_handler *handler)
{
    if (!bound)
        sw_rng_refuse_bound(handler);
    for (;;) {
        __uint128_t product = (__uint128_t)sw_rng_take_word(rng, handler) * bound;
        if ((uint64_t)product >= bound || (uint64_t)product >= (0 - bound) % bound)
            return (uint64_t)(product >> 64);
    }
}

/* ---- Drawing ---- */

static inline uint64_t sw_rng_bits(sw_rng *rng)
{
    return sw_rng_take_word(rng, SW_RNG_HANDLER);
}

/* A multiple of 2^-53 in [0, 1). */
static inline double sw_rng_uniform(sw_rng *rng)
{
    return sw_rng_take_uniform(rng, SW_RNG_HANDLER);
}

/* An integer in [0, bound), without bias. A bound outside 1 to 2^64 - 1 is a failure. The wide
 * type holds any integer as it is, so that a negative bound does not wrap to a huge one. */
static inline uint64_t sw_rng_below(sw_rng *rng, __int128_t bound)
{
    return sw_rng_take_below(rng, bound >> 64 ? 0 : (uint64_t)bound, SW_RNG_HANDLER);
}

/* With mean 0 and deviation 1. */
static inline double sw_rng_normal(sw_rng *rng)
{
    return sw_rng_take_real(rng, SW_RNG_NORMALS, SW_RNG_HANDLER);
}

/* With mean 1, and never 0. */
static inline double sw_rng_exponential(sw_rng *rng)
{
    return sw_rng_take_real(rng, SW_RNG_EXPONENTIALS, SW_RNG_HANDLER);
}

/* The same five as functions of the library, for languages that cannot read this header. */
SW_API uint64_t sw_rng_call_bits(sw_rng *rng);
SW_API double sw_rng_call_uniform(sw_rng *rng);
SW_API uint64_t sw_rng_call_below(sw_rng *rng, uint64_t bound);
SW_API double sw_rng_call_normal(sw_rng *rng);
SW_API double sw_rng_call_exponential(sw_rng *rng);

#endif

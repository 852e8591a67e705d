/* What a random op draws from. The ops are methods of the base type, Source. */
#ifndef SW_API_PYTHON_NATIVE_SOURCES_H
#define SW_API_PYTHON_NATIVE_SOURCES_H

#include "api/python/native/native.h"

#include <seedwell/cursor.h>

typedef enum source_kind {
    SOURCE_DRAW,   /* one seed and offset, the same at each call */
    SOURCE_CURSOR, /* the next offsets at each call */
    SOURCE_ENGINE  /* the next draws of an mt19937_64, in the paddle-cpu layout */
} source_kind;

typedef struct source {
    PyObject ob_base;
    source_kind kind;
    uint32_t generation; /* of the process that opened it, if it is an engine */
} source;

typedef struct draw_source {
    source base;
    unsigned long long seed, offset;
    unsigned long long increment; /* the most offsets that a call may take */
} draw_source;

typedef struct cursor_source {
    source base;
    sw_cursor *cursor;
    PyObject *client;      /* the capsule that the cursor borrows for refills, or NULL */
    pid_t refilling;       /* the process in which a thread is using it without the GIL, or 0 */
    bool is_from_backward; /* it was opened during a backward pass, which may repeat that */
} cursor_source;

typedef struct engine_source {
    source base;
    sw_engine engine;
    uint64_t draws_left;
    bool is_from_backward;
    bool is_busy; /* a kernel is drawing from it without the GIL */
} engine_source;

/* Points `draw` at the source's numbers. For a cursor or a draw it takes `increment` offsets.
 * After a success, call source_release once the numbers have been drawn. */
bool source_take(source *s, uint64_t increment, sw_draw *draw);

static inline void source_release(source *s)
{
    if (s->kind == SOURCE_ENGINE)
        ((engine_source *)s)->is_busy = false;
}

bool cursor_next(cursor_source *self, uint64_t increment, sw_draw *draw);
int to_cursor(PyObject *object, void *out);

/* Whether this thread is in a backward pass of PyTorch: 1 or 0, or -1 after an exception. */
int backward_is_running(void);

/* The same, and it first looks whether PyTorch has been imported since the last time. */
int backward_look_afresh(void);

/* Raises ConflictError if a checkpointed block is being recomputed, unless the generator `what` was
 * opened or set back during that backward pass. Outside one, it clears `is_set_back`. */
bool backward_lets_move(bool *is_set_back, const char *what);

PyObject *draw_new(const sw_draw *draw, uint64_t increment);

#endif

/* The op table: every kernel by name, with its parameters, checks, cost and dispatch.
 *
 * Calls are thread-safe, keep no state and write nothing when they fail. */
#ifndef SEEDWELL_OP_H
#define SEEDWELL_OP_H

#include <seedwell/mt19937_64.h>
#include <seedwell/tensor.h>

enum {
    SW_ALGORITHM_VERSION = 1, /* names the mapping from Philox words to native values */
    SW_DRAW_COST = 4,         /* offsets that any native draw takes, whatever its size */
    SW_MAX_ARGS = 4
};

/* ---- Which numbers a random op draws ---- */

typedef enum sw_layout {
    SW_NATIVE = 0,
    SW_PADDLE_CPU,
    SW_PADDLE_GPU,
    SW_TORCH_CUDA,
    SW_LAYOUT_COUNT
} sw_layout;

/* "native", "paddle-cpu", "paddle-gpu" and "torch-cuda". */
SW_API const char *sw_layout_name(sw_layout layout);
SW_API sw_status sw_layout_parse(const char *name, sw_layout *out, sw_error *error);

/* Places the output inside a larger tensor, of which only that part is computed. The output's own
 * shape is the local one. A shard with one axis is a slice of flat indices, for any output shape.
 */
typedef struct sw_shard {
    int ndim;
    int64_t shape[SW_MAX_DIMS]; /* of the whole tensor */
    int64_t start[SW_MAX_DIMS];
} sw_shard;

enum {
    SW_CURSOR_CLAIMS = 32 /* sizes the unused end of an sw_device_cursor, and limits nothing */
};

/* A grant kept in the memory of the output's device. Each draw takes its seed and offset from here
 * and moves the offset on, in stream order, so a CUDA graph draws fresh numbers at each replay.
 * Threads and streams may share it. A draw that would pass `end` adds one to `refused`, and on the
 * CPU gives SW_EXHAUSTED. On CUDA it poisons its output, and later calls give SW_EXHAUSTED. */
typedef struct sw_device_cursor {
    uint64_t seed, offset, end, refused;
    struct {
        uint64_t owner, offset;
    } claims[SW_CURSOR_CLAIMS]; /* unused */
} sw_device_cursor;

/* Zeros, apart from the seed and offset, ask for the whole tensor in the native layout. */
typedef struct sw_draw {
    uint64_t seed;
    uint64_t offset;          /* a multiple of 4 in the native layout */
    const sw_shard *shard;    /* NULL for the whole tensor */
    sw_device_cursor *cursor; /* if not NULL, it replaces the seed and offset */
    sw_layout layout;
    uint32_t grid_cap;           /* paddle-gpu and torch-cuda: the GPU's limit on blocks */
    sw_engine *engine;           /* paddle-cpu: the engine to draw from, which is moved on */
    uint64_t *engine_draws_left; /* paddle-cpu: the rest of its grant, or NULL for no limit */
} sw_draw;

/* ---- How an op runs. The output's device says where. None of this changes a bit. ---- */

typedef struct sw_exec {
    int threads;  /* CPU: the most to use; 0 means 1 */
    void *stream; /* CUDA: a cudaStream_t. Only a call with a tensor parameter waits for it. */
} sw_exec;

/* "scalar", "avx2", "avx512" or "neon": the best that this CPU has, unless SEEDWELL_ISA names
 * another. If that one cannot run here, every CPU call fails and says so. */
SW_API const char *sw_isa_name(void);

/* ---- Arguments ---- */

typedef enum sw_arg_kind {
    SW_ARG_ABSENT = 0, /* take the default */
    SW_ARG_REAL,
    SW_ARG_INT,
    SW_ARG_UINT,
    SW_ARG_TENSOR
} sw_arg_kind;

typedef struct sw_arg {
    sw_arg_kind kind;
    union {
        double real; /* a whole one serves as an integer, which is how to say 2^64 */
        int64_t integer;
        uint64_t natural;
        const sw_tensor *tensor;
    };
} sw_arg;

/* Defines the constructors sw_arg_real(0.5), sw_arg_int(-3), sw_arg_uint(3), sw_arg_tensor(&x). */
#define SW_ARG_CONSTRUCTOR(name, type, tag, member) \
    static inline sw_arg name(type value)           \
    {                                               \
        sw_arg arg;                                 \
        arg.kind = tag;                             \
        arg.member = value;                         \
        return arg;                                 \
    }
SW_ARG_CONSTRUCTOR(sw_arg_real, double, SW_ARG_REAL, real)
SW_ARG_CONSTRUCTOR(sw_arg_int, int64_t, SW_ARG_INT, integer)
SW_ARG_CONSTRUCTOR(sw_arg_uint, uint64_t, SW_ARG_UINT, natural)
SW_ARG_CONSTRUCTOR(sw_arg_tensor, const sw_tensor *, SW_ARG_TENSOR, tensor)
#undef SW_ARG_CONSTRUCTOR

/* Reads a number as people type it ("-3", "1e-4", "inf"), in any locale. Integers stay exact. */
SW_API sw_status sw_arg_parse(const char *text, sw_arg *out, sw_error *error);

/* ---- The table ---- */

enum {
    SW_PARAM_NUMBER = 1,   /* takes a number */
    SW_PARAM_TENSOR = 2,   /* takes a tensor; with SW_PARAM_NUMBER, either */
    SW_PARAM_OPTIONAL = 4, /* may be absent though it has no default */
    SW_PARAM_VECTOR = 8,   /* in an op of rows: a tensor's last axis belongs to one row */
    SW_PARAM_MATRIX = 16   /* and here its last two do */
};

typedef struct sw_param {
    const char *name;
    unsigned flags;
    sw_arg fallback; /* the default, if there is one */
    const char *help;
} sw_param;

enum {
    SW_OP_RANDOM = 1,       /* reads a draw and costs offsets */
    SW_OP_TAKES_SHAPE = 2,  /* the caller chooses the result's shape */
    SW_OP_ELEMENTWISE = 4,  /* element i depends only on i and on element i of each input */
    SW_OP_READS_ROWS = 8,   /* an element depends on a whole last axis of the first argument */
    SW_OP_PERMUTATION = 16, /* the result is one permutation, which an engine makes all at once */
    SW_OP_GPU_MATHS = 32,   /* a GPU layout uses CUDA's own maths, which a CPU only approximates */

    /* The output's last axis is one draw, which no shard may cut. The axes of a tensor parameter
     * that do not belong to one row broadcast to the output's other axes. */
    SW_OP_FILLS_ROWS = 64,

    /* The output is the first argument in another order, and may be that argument itself. */
    SW_OP_REORDERS = 128
};

typedef struct sw_op {
    const char *name;
    const char *help;
    unsigned flags;
    unsigned dtypes;        /* the set that the result may have */
    sw_dtype default_dtype; /* SW_NO_DTYPE: that of the first tensor argument */
    int param_count;
    sw_param params[SW_MAX_ARGS];
    const struct sw_op_methods *methods; /* private */
} sw_op;

SW_API size_t sw_op_count(void);

/* Both give NULL if there is no such op. */
SW_API const sw_op *sw_op_at(size_t index);
SW_API const sw_op *sw_op_find(const char *name);

/* The parameter's place in `params` and in a call's `args`, or -1. */
SW_API int sw_op_param_index(const sw_op *op, const char *name);

/* For a backward op, the forward op whose draw it reads again. NULL for any other op. */
SW_API const sw_op *sw_op_forward(const sw_op *op);

/* For an op that applies a random mask to its input, the op that draws that mask in the native
 * layout, from the parameters of the same names. NULL for any other op. */
SW_API const sw_op *sw_op_mask(const sw_op *op);

/* ---- Calls ---- */

typedef struct sw_call {
    const sw_op *op;
    const sw_tensor *out;
    sw_arg args[SW_MAX_ARGS]; /* in the order of op->params */
    sw_draw draw;             /* random ops only */
    sw_exec exec;
} sw_call;

/* Completes `result`, which the caller then allocates; `call->out` and all data go unread.
 * On entry it holds the dtype wanted or SW_NO_DTYPE, and the shape wanted or an `ndim` of -1.
 * On return it is contiguous, with the op's defaults in place of what was left open. */
SW_API sw_status sw_call_infer(const sw_call *call, sw_tensor *result, sw_error *error);

/* Checks all of a call but its data pointers and contents, and gives the offsets that it takes. */
SW_API sw_status sw_call_cost(const sw_call *call, uint64_t *increment, sw_error *error);

/* The same, and it checks the pointers and contents too. Call it before you take offsets for a call
 * that has tensor parameters. On CUDA it waits for the stream. */
SW_API sw_status sw_call_check(const sw_call *call, uint64_t *increment, sw_error *error);

/* An input may be the output itself, but may not overlap it in any other way. */
SW_API sw_status sw_call_run(const sw_call *call, sw_error *error);

#endif

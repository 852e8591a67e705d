#include "request.h"

#include "kernels/ops/layouts/transform.h"

#include <stdlib.h>

#define PICK_FROM(state, array) (array)[pick(state, sizeof(array) / sizeof *(array))]

static const sw_dtype FLOATS[] = {SW_F32, SW_F64, SW_F16, SW_BF16};

uint64_t pick(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state ^ *state >> 32) % bound;
}

static double pick_fraction(uint64_t *state)
{
    uint64_t steps = pick(state, 4) ? 1000003 : 1; /* often exactly 0 or 1 */
    return (double)pick(state, steps + 1) / (double)steps;
}

static void pick_input(uint64_t *state, request *self, sw_dtype dtype)
{
    self->input_dtype = dtype;
    self->input = calloc(self->count + 1, sw_dtype_size(dtype));
    for (int64_t i = 0; i < self->count; i++)
        element_set(dtype, self->input, i, pick_fraction(state));
}

static void pick_range(uint64_t *state, request *self)
{
    static const double bounds[][2] = {{7, 8},
                                       {0, 100},
                                       {-128, 128},
                                       {-10, 0x1p28 - 11},
                                       {-10, 0x1p28 - 10},
                                       {-2e9, 2e9},
                                       {-0x1p62, 0x1p62 + 0x1p40},
                                       {0, 0x1p40}};
    size_t choice = pick(state, self->draw.layout == SW_PADDLE_GPU ? 6 : 8);
    self->a = bounds[choice][0];
    self->b = bounds[choice][1];
    static const sw_dtype integers[] = {SW_I64, SW_I32, SW_I16, SW_I8};
    self->dtype = integers[pick(state, choice < 3 ? 4 : choice < 6 ? 2 : 1)];
}

request request_pick(uint64_t *state, sw_layout layout, int64_t max_count)
{
    static const sw_dtype masks[] = {SW_BOOL, SW_I16, SW_I64, SW_F16, SW_BF16, SW_F32, SW_F64};
    static const uint64_t offsets[] = {0, 8, (1ULL << 34) - 4, 1ULL << 62};
    request self = {.draw = {.layout = layout, .seed = pick(state, UINT64_MAX)}};
    request_op last = layout == SW_TORCH_CUDA   ? BERNOULLI_TENSOR
                      : layout == SW_PADDLE_GPU ? DROPOUT
                                                : RANDPERM;
    self.op = pick(state, last + 1);
    self.dtype = PICK_FROM(state, FLOATS);
    self.count = pick(state, pick(state, 4) ? max_count : 10);
    self.draw.grid_cap = 1 + pick(state, 5);
    self.draw.offset = layout == SW_PADDLE_CPU ? pick(state, 700) : PICK_FROM(state, offsets);
    if (layout == SW_PADDLE_GPU && pick(state, 2))
        self.draw.offset += pick(state, 4);

    self.a = pick_fraction(state);
    if (self.op == UNIFORM || self.op == NORMAL) {
        self.a = 6 * self.a - 3;
        self.b = 0.3 + 2 * pick_fraction(state) + (self.op == UNIFORM ? self.a : 0);
    } else if (self.op == EXPONENTIAL) {
        self.a += 0.3;
    } else if (self.op == RANDINT) {
        pick_range(state, &self);
    } else if (self.op == BERNOULLI) {
        self.dtype = PICK_FROM(state, masks);
    } else if (self.op == RANDPERM) {
        self.dtype = pick(state, 2) ? SW_I32 : SW_I64;
    } else {
        pick_input(state, &self, self.dtype);
        self.dtype = self.op == DROPOUT ? self.dtype : SW_BOOL;
    }
    return self;
}

void request_free(request *self)
{
    free(self->input);
}

sw_call request_call(const request *self, const sw_tensor *out, const sw_tensor *input)
{
    static const char *const names[] = {"uniform",   "normal",      "randint", "bernoulli",
                                        "bernoulli", "exponential", "dropout", "randperm"};
    sw_call call = {.op = sw_op_find(names[self->op]), .out = out, .draw = self->draw};
    sw_arg args[] = {sw_arg_tensor(input), sw_arg_real(self->a), sw_arg_real(self->b)};
    for (int i = 0; i < call.op->param_count; i++)
        if (i != sw_op_param_index(call.op, "scale")) /* which no layout takes */
            call.args[i] = args[self->input ? i : i + 1];
    return call;
}

void *request_buffer(const request *self)
{
    return calloc(self->count + 1, sw_dtype_size(self->dtype));
}

static sw_tensor part_of(void *whole, sw_dtype dtype, int64_t first, int64_t end)
{
    return sw_vector_of(whole ? (char *)whole + first * sw_dtype_size(dtype) : NULL, dtype,
                        end - first);
}

sw_status request_run(const request *self, int64_t first, int64_t end, int threads, void *whole,
                      sw_error *error)
{
    sw_tensor out = part_of(whole, self->dtype, first, end);
    sw_tensor input = part_of(self->input, self->input_dtype, first, end);
    sw_call call = request_call(self, &out, &input);
    sw_shard slice = {1, {self->count}, {first}};
    call.draw.shard = end - first < self->count ? &slice : NULL;
    call.exec.threads = threads;
    return sw_call_run(&call, error);
}

uint64_t request_cost(const request *self)
{
    sw_tensor out = sw_vector_of(NULL, self->dtype, self->count);
    sw_tensor input = sw_vector_of(NULL, self->input_dtype, self->count);
    sw_call call = request_call(self, &out, &input);
    uint64_t cost;
    return sw_call_cost(&call, &cost, NULL) == SW_OK ? cost : UINT64_MAX;
}

static double tolerance(const request *self, double value)
{
    if (self->op != NORMAL && self->op != EXPONENTIAL)
        return -1;
    double scale = self->op == NORMAL ? self->b : 1 / self->a;
    double rounding = self->dtype == SW_F16 ? 0x1p-10 : self->dtype == SW_BF16 ? 0x1p-7 : 0;
    bool precise = self->op == NORMAL && self->dtype == SW_F64;
    return (precise ? 1e-12 : 1e-5) * scale + rounding * fabs(value);
}

int64_t request_first_mismatch(const request *self, const void *a, const void *b, int64_t count)
{
    size_t size = sw_dtype_size(self->dtype);
    for (int64_t i = 0; i < count; i++) {
        if (memcmp((const char *)a + i * size, (const char *)b + i * size, size) == 0)
            continue;
        double x = element_get(self->dtype, a, i), y = element_get(self->dtype, b, i);
        if (!(fabs(x - y) <= tolerance(self, x)))
            return i;
    }
    return -1;
}

double element_get(sw_dtype dtype, const void *data, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)data + index * sw_dtype_size(dtype), sw_dtype_size(dtype));
    return value_of_bits(dtype, bits);
}

void element_set(sw_dtype dtype, void *data, int64_t index, double value)
{
    bool real = SW_DTYPE_BIT(dtype) & SW_FLOAT_DTYPES;
    element_set_integer(dtype, data, index,
                        real ? (int64_t)bits_of_value(dtype, value) : (int64_t)value);
}

void element_set_integer(sw_dtype dtype, void *data, int64_t index, int64_t value)
{
    memcpy((char *)data + index * sw_dtype_size(dtype), &value, sw_dtype_size(dtype));
}

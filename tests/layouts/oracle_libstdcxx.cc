#include "oracles.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

namespace
{

struct counted_engine : std::mt19937_64 {
    uint64_t draws = 0;
    result_type operator()()
    {
        draws++;
        return std::mt19937_64::operator()();
    }
};

template <typename T> void draw_reals(const request &r, counted_engine &engine, void *out)
{
    T a = (float)r.a, b = (float)r.b;
    std::uniform_real_distribution<T> unit, uniform(a, std::max(a, b));
    std::normal_distribution<T> normal(a, r.op == NORMAL ? b : 1);
    for (int64_t i = 0; i < r.count; i++) {
        T value;
        if (r.op == UNIFORM)
            value = uniform(engine);
        else if (r.op == NORMAL)
            value = normal(engine);
        else if (r.op == EXPONENTIAL)
            value = T(-1) / a * std::log(1 - unit(engine));
        else
            value = unit(engine) < T(r.input ? element_get(r.input_dtype, r.input, i) : r.a);
        element_set(r.dtype, out, i, value);
    }
}

template <typename T> void drop_out(const request &r, counted_engine &engine, void *out)
{
    float p = r.a;
    double storage;
    element_set(r.dtype, &storage, 0, 1 - p);
    T divisor = element_get(r.dtype, &storage, 0);
    std::uniform_real_distribution<float> unit;
    for (int64_t i = 0; i < r.count; i++) {
        bool dropped = p == 1 || (p != 0 && unit(engine) < p);
        element_set(r.dtype, out, i, dropped ? 0 : T(element_get(r.dtype, r.input, i)) / divisor);
    }
}

void draw_integers(const request &r, counted_engine &engine, void *out)
{
    std::vector<int64_t> values(r.count);
    if (r.op == RANDPERM) {
        std::iota(values.begin(), values.end(), 0);
        std::shuffle(values.begin(), values.end(), engine);
    } else {
        std::uniform_int_distribution<int64_t> between((int64_t)r.a, (int64_t)r.b - 1);
        std::generate(values.begin(), values.end(), [&] { return between(engine); });
    }
    for (int64_t i = 0; i < r.count; i++)
        element_set_integer(r.dtype, out, i, values[i]);
}

} // namespace

uint64_t oracle_libstdcxx(const request *wanted, void *out)
{
    std::seed_seq sequence{wanted->draw.seed};
    counted_engine engine;
    engine.seed(sequence);
    engine.discard(wanted->draw.offset);
    bool wide = (wanted->input ? wanted->input_dtype : wanted->dtype) == SW_F64;
    if (wanted->op == RANDINT || wanted->op == RANDPERM)
        draw_integers(*wanted, engine, out);
    else if (wanted->op == DROPOUT)
        (wide ? drop_out<double> : drop_out<float>)(*wanted, engine, out);
    else
        (wide ? draw_reals<double> : draw_reals<float>)(*wanted, engine, out);
    return engine.draws;
}

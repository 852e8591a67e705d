/* What all laws share on the CPU: loads, random words, retries, packing and stores.
 * Compiled once for each instruction set. */
#include "kernels/ops/laws/columns.h"

#include "kernels/cpu/philox.h"

#include <sys/param.h>

enum {
    PLACES = LAW_TILE + 4 + LAW_PAD,     /* with room for what listing and padding write */
    NORMAL_WAYS = SW_LANES64 > 1 ? 4 : 1 /* registers of normals in flight */
};

static law_column varying(const double *values)
{
    return (law_column){values, SIZE_MAX};
}

static law_column pad_column(double *values, size_t count)
{
    for (size_t k = count; k % LAW_PAD; k++)
        memcpy(&values[k], &values[count - 1], sizeof *values);
    return varying(values);
}

static law_column constant_bits(law_tile *t, uint64_t bits)
{
    double *values = law_take_room(t, LAW_PAD);
    for (int w = 0; w < LAW_WAYS; w++)
        sw_lane_store64(values, w, sw_lane_u64_of(bits));
    return (law_column){values, 0};
}

law_column ISA_NAME(law_repeat)(law_tile *t, double x)
{
    return constant_bits(t, sw_f64_bits(x));
}

/* ---- Parameters and results ---- */

SW_INLINE void read_as(sw_dtype dtype, bool whole, const char *from, size_t count, double *to)
{
    for (size_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        if (dtype_bytes(dtype) == 4) { /* as a type of its own, so that the loop vectorises */
            uint32_t narrow;
            memcpy(&narrow, from + k * sizeof narrow, sizeof narrow);
            bits = narrow;
        } else {
            memcpy(&bits, from + k * dtype_bytes(dtype), dtype_bytes(dtype));
        }
        bits = whole ? law_whole_of(dtype, bits) : sw_f64_bits(law_real_of(dtype, bits));
        memcpy(&to[k], &bits, sizeof bits);
    }
}

/* Compilers would convert one at a time where there is no instruction for it. */
static void read_i64(const char *from, size_t count, double *to)
{
    size_t n = 0;
    for (; n < count / SW_LANES64; n++)
        sw_lane_store64(to, n, sw_lane_bits64(sw_lane_from_signed64(sw_lane_load64(from, n))));
    read_as(SW_I64, false, from + n * sizeof(law_word), count % SW_LANES64, to + n * SW_LANES64);
}

static void read_elements(sw_dtype dtype, bool whole, const char *restrict from, size_t count,
                          double *restrict to)
{
    if (dtype == SW_F64 && !whole)
        read_as(SW_F64, false, from, count, to);
    else if (dtype == SW_F32 && !whole)
        read_as(SW_F32, false, from, count, to);
    else if ((dtype == SW_I64 || dtype == SW_U64) && whole)
        memcpy(to, from, count * sizeof *to);
    else if (dtype == SW_I64)
        read_i64(from, count, to);
    else if (dtype == SW_I32)
        read_as(SW_I32, whole, from, count, to);
    else
        read_as(dtype, whole, from, count, to);
}

static law_column read_param(law_tile *t, int param, bool whole)
{
    const law_plan *plan = t->plan;
    if (!plan->dtypes[param])
        return constant_bits(t, whole ? plan->wholes[param] : sw_f64_bits(plan->reals[param]));
    assert(t->inputs[param]);
    double *values = law_take_room(t, law_padded(t->count));
    read_elements(plan->dtypes[param], whole, t->inputs[param], t->count, values);
    return pad_column(values, t->count);
}

law_column ISA_NAME(law_read_whole)(law_tile *t, int param)
{
    return read_param(t, param, true);
}

static size_t find_outside(const law_range *range, sw_dtype dtype, const char *data, size_t count)
{
    _Alignas(64) double values[LAW_TILE];
    for (size_t done = 0, some; done < count; done += some) {
        some = MIN(count - done, LAW_TILE);
        const char *from = data + done * dtype_bytes(dtype);
        if (dtype != SW_F64 || some % LAW_PAD) {
            read_elements(dtype, false, from, some, values);
            from = (const char *)pad_column(values, some).values;
        }
        law_word inside = sw_lane_u64_of(UINT64_MAX);
        for (size_t k = 0; k * SW_LANES64 < some; k++) {
            law_real x = sw_lane_from_bits64(sw_lane_load64(from, k));
            inside &= sw_lane_mask64(x >= range->least) & sw_lane_mask64(x <= range->greatest);
        }
        bool may_have_fractions = range->is_whole && dtype_in(dtype, SW_FLOAT_DTYPES);
        for (size_t k = 0; (may_have_fractions || sw_lane_signs64(~inside)) && k < some; k++) {
            double x;
            memcpy(&x, from + k * sizeof x, sizeof x);
            if (!law_range_holds(range, x))
                return done + k;
        }
    }
    return count;
}

SW_INLINE void write_as(sw_dtype dtype, const double *restrict from, size_t count,
                        char *restrict to)
{
    for (size_t k = 0; k < count; k++) {
        uint64_t bits;
        memcpy(&bits, &from[k], sizeof bits);
        bits = law_element_of(dtype, bits);
        uint32_t narrow = (uint32_t)bits;
        if (dtype_bytes(dtype) == 4)
            memcpy(to + k * sizeof narrow, &narrow, sizeof narrow);
        else
            memcpy(to + k * dtype_bytes(dtype), &bits, dtype_bytes(dtype));
    }
}

/* A copy with a value for each element. */
static double *spread(law_tile *t, law_column column)
{
    size_t count = law_padded(t->count);
    double *values = law_take_room(t, count);
    for (size_t k = 0; k < count; k += SW_LANES64)
        sw_lane_store64(values + k, 0, sw_lane_load64(column.values + (k & column.mask), 0));
    return values;
}

static bool store(void *user, law_tile *t, law_column results, size_t done)
{
    sw_dtype dtype = t->plan->dtype;
    const double *from = results.mask ? results.values : spread(t, results);
    char *to = (char *)user + done * dtype_bytes(dtype);
    if (dtype_bytes(dtype) == 8)
        memcpy(to, from, t->count * sizeof *from);
    else if (dtype == SW_F32)
        write_as(SW_F32, from, t->count, to);
    else if (dtype_bytes(dtype) == 4)
        write_as(SW_U32, from, t->count, to);
    else
        write_as(dtype, from, t->count, to);
    return true;
}

/* ---- Steps ---- */

static uint64_t index_of(const law_tile *t, size_t place)
{
    return t->indices ? t->indices[place] : t->first + place;
}

static void list_indices(const law_tile *t, const uint16_t *restrict places, size_t count,
                         uint64_t *restrict indices)
{
    uint64_t first = t->first;
    for (size_t k = 0; !t->indices && k < count; k++)
        indices[k] = first + places[k];
    for (size_t k = 0; t->indices && k < count; k++)
        indices[k] = t->indices[places[k]];
}

/* `numbers` has room for PHILOX_PADDING more. */
static void pick_blocks(const law_tile *t, uint64_t *numbers, size_t count, void *blocks)
{
    memset(numbers + count, 0, PHILOX_PADDING * sizeof *numbers);
    ISA_NAME(philox_pick)(t->seed, t->offset / 4, numbers, law_padded(count), blocks);
}

/* Appends the places of the set bits among four, from `first`, with no branch to mispredict.
 * It may spoil four places more. */
SW_INLINE size_t list_four(unsigned bits, size_t first, uint16_t *places, size_t listed)
{
    static const uint16_t sets[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t sizes[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    uint64_t four;
    memcpy(&four, sets[bits], sizeof four);
    four += first * UINT64_C(0x0001000100010001);
    memcpy(places + listed, &four, sizeof four);
    return listed + sizes[bits];
}

/* Lists the set bits below `count`. */
static size_t list_places(const uint64_t *marks, size_t count, uint16_t *places)
{
    size_t listed = 0;
    for (size_t at = 0; at < count; at += 64) {
        uint64_t word = marks[at / 64];
        if (count - at < 64)
            word &= ((uint64_t)1 << (count - at)) - 1;
        if (__builtin_popcountll(word) < 8) {
            for (; word; word &= word - 1)
                places[listed++] = (uint16_t)(at + __builtin_ctzll(word));
            continue;
        }
        SW_UNROLL
        for (int k = 0; k < 64; k += 4)
            listed = list_four(word >> k & 15, at + k, places, listed);
    }
    return listed;
}

/* Repeats the last place up to a whole number of registers, so that a gather pads its column. */
static void pad_places(uint16_t *places, size_t count)
{
    uint16_t last = places[count - 1];
    for (int k = 0; k < LAW_PAD - 1; k++)
        places[count + k] = last;
}

/* Both take padded places. */
static law_column gather(law_tile *t, law_column column, const uint16_t *places, size_t count)
{
    if (!column.mask)
        return column;
    double *values = law_take_room(t, law_padded(count));
    for (size_t k = 0; k < count; k += LAW_PAD) {
        SW_UNROLL
        for (int j = 0; j < LAW_PAD; j++)
            memcpy(&values[k + j], &column.values[places[k + j]], sizeof *values);
    }
    return varying(values);
}

static void scatter(law_column column, const uint16_t *places, size_t count, double *to)
{
    for (size_t k = law_padded(count); k;) { /* backwards, so that the padding is written over */
        k -= LAW_PAD;
        SW_UNROLL
        for (int j = LAW_PAD - 1; j >= 0; j--)
            memcpy(&to[places[k + j]], &column.values[(k & column.mask) + j], sizeof *to);
    }
}

const double *ISA_NAME(law_settle)(law_tile *t, unsigned stage, const law_step *step,
                                   const law_column *in)
{
    _Alignas(64) uint64_t blocks[2 * (LAW_TILE + PHILOX_PADDING)];
    uint64_t numbers[LAW_TILE + PHILOX_PADDING], marks[LAW_TILE / 64] = {0};
    law_pass all = {law_padded(t->count), in, NULL, blocks, 0, marks};
    all.out = law_take_room(t, all.count * step->outputs);
    if (t->indices) {
        for (size_t k = 0; k < t->count; k++)
            numbers[k] = law_block_number(stage, 0, t->indices[k]);
        pick_blocks(t, numbers, t->count, blocks);
    } else {
        uint64_t first = law_block_number(stage, 0, t->first);
        ISA_NAME(philox_fill_padded)(t->seed, t->offset / 4, first, all.count, blocks);
    }
    step->sweep(&all);

    uint64_t any = 0;
    for (size_t at = 0; at < all.count; at += 64)
        any |= marks[at / 64];
    if (!any)
        return all.out;

    uint16_t places[PLACES], again[PLACES];
    size_t pending = list_places(marks, t->count, places);
    for (unsigned attempt = 1; pending && attempt < LAW_ATTEMPTS; attempt++) {
        law_tile scratch = *t;
        law_column packed[LAW_WIDTH];
        pad_places(places, pending);
        for (size_t k = 0; k < pending; k++)
            numbers[k] = law_block_number(stage, attempt, index_of(t, places[k]));
        pick_blocks(t, numbers, pending, blocks);
        for (int i = 0; i < step->inputs; i++)
            packed[i] = gather(&scratch, in[i], places, pending);
        law_pass some = {law_padded(pending), packed, NULL, blocks, attempt, marks};
        some.out = law_take_room(&scratch, some.count * step->outputs);
        memset(marks, 0, sizeof marks);
        step->sweep(&some);
        for (int j = 0; j < step->outputs; j++)
            scatter(varying(some.out + j * some.count), places, pending, all.out + j * all.count);
        pending = list_places(marks, pending, again);
        for (size_t k = 0; k < pending; k++)
            places[k] = places[again[k]];
    }
    for (int j = 0; j < step->outputs; j++) /* or the padding may keep rejected values */
        pad_column(all.out + j * all.count, t->count);
    return all.out;
}

/* Sets a bit for each value whose top bit is set, and returns how many those are. */
static size_t mark_signs(const double *values, size_t count, uint64_t *marks)
{
    size_t marked = 0;
    for (size_t at = 0; at < count; at += 64) {
        uint64_t word = 0;
        if (count - at >= 64) {
            SW_UNROLL
            for (int n = 0; n < 64 / SW_LANES64; n++)
                word |= sw_lane_signs64(sw_lane_load64(values + at, n)) << n * SW_LANES64;
        } else {
            for (size_t k = 0; at + k < count; k += SW_LANES64)
                word |= sw_lane_signs64(sw_lane_load64(values + at + k, 0)) << k;
            word &= ((uint64_t)1 << (count - at)) - 1;
        }
        marks[at / 64] = word;
        marked += __builtin_popcountll(word);
    }
    return marked;
}

law_column ISA_NAME(law_where)(law_tile *t, law_column mask, law_function *law,
                               law_column otherwise, const law_column *in)
{
    if (!mask.mask)
        return signbit(mask.values[0]) ? law(t, in) : otherwise;
    uint64_t marks[LAW_TILE / 64], indices[LAW_TILE];
    size_t count = mark_signs(mask.values, t->count, marks);
    if (count == 0 || count == t->count)
        return count ? law(t, in) : otherwise;
    uint16_t places[PLACES];
    count = list_places(marks, t->count, places);
    assert(count);
    pad_places(places, count);

    double *merged = spread(t, otherwise);
    law_tile part = {t->plan, t->seed, t->offset, count, 0, indices, {0}, t->free, t->end};
    law_column packed[LAW_WIDTH];
    list_indices(t, places, count, indices);
    for (int i = 0; i < LAW_WIDTH; i++)
        packed[i] = gather(&part, in[i], places, count);
    scatter(law(&part, packed), places, count, merged);
    return pad_column(merged, t->count);
}

SW_INLINE void make_normals_by(int ways, const double *restrict blocks, double *restrict normals)
{
    law_word a[NORMAL_WAYS], b[NORMAL_WAYS];
    SW_UNROLL
    for (int w = 0; w < ways; w++) {
        law_real z[2];
        sw_lane_split64(sw_lane_load64(blocks, 2 * w), sw_lane_load64(blocks, 2 * w + 1), &a[w],
                        &b[w]);
        sw_lane_normals64(a[w], b[w], z);
        sw_lane_join64(sw_lane_bits64(z[0]), sw_lane_bits64(z[1]), &a[w], &b[w]);
    }
    SW_UNROLL
    for (int j = 0; j < 2 * ways; j++)
        sw_lane_store64(normals, j, j % 2 ? b[j / 2] : a[j / 2]);
}

/* Two normals from each block, in whole registers of blocks. */
static void make_normals(const double *blocks, size_t count, double *normals)
{
    size_t k = 0;
    for (; k + NORMAL_WAYS * SW_LANES64 <= count; k += NORMAL_WAYS * SW_LANES64)
        make_normals_by(NORMAL_WAYS, blocks + 2 * k, normals + 2 * k);
    for (; k < count; k += SW_LANES64)
        make_normals_by(1, blocks + 2 * k, normals + 2 * k);
}

static law_column own_halves(law_tile *t, const double *pairs)
{
    double *values = law_take_room(t, law_padded(t->count));
    for (size_t k = 0; k < t->count; k++)
        memcpy(&values[k], &pairs[2 * k + t->indices[k] % 2], sizeof *values);
    return pad_column(values, t->count);
}

/* Two neighbours share a block. */
law_column ISA_NAME(law_halves)(law_tile *t, uint64_t first_block, law_column *normals)
{
    if (!t->indices) {
        size_t skip = t->first % 2,
               count = roundup((skip + law_padded(t->count) + 1) / 2, SW_LANES64);
        double *words = law_take_room(t, 2 * (count + PHILOX_PADDING));
        uint64_t first = first_block + t->first / 2;
        ISA_NAME(philox_fill_padded)(t->seed, t->offset / 4, first, count, words);
        if (normals) {
            double *made = law_take_room(t, 2 * count);
            make_normals(words, count, made);
            *normals = varying(made + skip);
        }
        return varying(words + skip);
    }
    _Alignas(64) double blocks[2 * (LAW_TILE + PHILOX_PADDING)], made[2 * LAW_TILE];
    uint64_t numbers[LAW_TILE + PHILOX_PADDING];
    for (size_t k = 0; k < t->count; k++)
        numbers[k] = first_block + t->indices[k] / 2;
    pick_blocks(t, numbers, t->count, blocks);
    if (normals) {
        make_normals(blocks, t->count, made);
        *normals = own_halves(t, made);
    }
    return own_halves(t, blocks);
}

bool ISA_NAME(law_find_any)(const law_tile *t, law_column mask)
{
    for (size_t k = 0; k < (mask.mask ? t->count : 1); k += SW_LANES64)
        if (sw_lane_signs64(sw_lane_load64(mask.values + k, 0)))
            return true;
    return false;
}

/* ---- From a range to tiles ---- */

static void visit(const law_plan *plan, law_function *law, const element_range *range,
                  const int64_t *firsts, size_t length, law_sink *sink, void *user)
{
    _Alignas(64) double room[LAW_COLUMNS * LAW_TILE];
    uint64_t indices[LAW_TILE];
    law_tile t = {.plan = plan, .seed = range->seed, .offset = range->offset};
    t.indices = firsts ? indices : NULL;
    t.end = room + sizeof room / sizeof *room;
    for (size_t done = 0, column = 0; done < range->count; done += t.count) {
        t.count = MIN(range->count - done, LAW_TILE);
        t.first = range->first + done;
        t.free = room;
        for (size_t k = 0; firsts && k < t.count; k++) {
            indices[k] = *firsts + column;
            if (++column == length) {
                column = 0;
                firsts++;
            }
        }
        law_column params[SW_MAX_ARGS];
        for (int i = 0; i < plan->param_count; i++) {
            if (plan->dtypes[i])
                t.inputs[i] = (const char *)range->inputs[i] + done * dtype_bytes(plan->dtypes[i]);
            params[i] = read_param(&t, i, false);
        }
        if (!sink(user, &t, law(&t, params), done))
            return;
    }
}

const law_driver ISA_NAME(law_driver) = {visit, store, find_outside};

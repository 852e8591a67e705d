#include "summary.h"

#include "buffer.h"

#include <seedwell/observers.h>
#include <seedwell/tensor_ops.h>

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum {
    BLOCK = 2048,
    LANES = 4, /* independent running totals, so that no loop waits for its last turn */
    BAR_COLUMNS = 40
};

static bool is_whole(sw_dtype dtype)
{
    return SW_DTYPE_BIT(dtype) & (SW_INTEGER_DTYPES | SW_DTYPE_BIT(SW_BOOL));
}

static bool outgrows_double(sw_dtype dtype)
{
    return dtype == SW_I64 || dtype == SW_U64;
}

static long double exact_value(const sw_tensor *block, const double *values, size_t i)
{
    if (block->dtype == SW_I64)
        return ((const int64_t *)block->data)[i];
    return block->dtype == SW_U64 ? (long double)((const uint64_t *)block->data)[i] : values[i];
}

static int64_t bin_of(long double value, int exponent)
{
    return (int64_t)floor(ldexp((double)value, -exponent));
}

/* Chooses the narrowest bins that cover `least` to `most`, and moves the counts into them. */
static void widen_bins(summary *s)
{
    int exponent = s->finite_count ? s->exponent : is_whole(s->dtype) ? 0 : DBL_MIN_EXP;
    double largest = fmax(fabs((double)s->least), fabs((double)s->most));
    if (largest > 0 && exponent < ilogb(largest) - (DBL_MANT_DIG - 1))
        exponent = ilogb(largest) - (DBL_MANT_DIG - 1);
    while (bin_of(s->most, exponent) - bin_of(s->least, exponent) >= SUMMARY_BINS)
        exponent++;

    uint64_t bins[SUMMARY_BINS] = {0};
    int64_t first_bin = bin_of(s->least, exponent);
    int shift = exponent - s->exponent < 63 ? exponent - s->exponent : 63;
    for (int k = 0; k < SUMMARY_BINS; k++) {
        int64_t moved = s->bins[k] ? ((s->first_bin + k) >> shift) - first_bin : 0;
        bins[moved < 0 ? 0 : moved] += s->bins[k];
    }
    memcpy(s->bins, bins, sizeof bins);
    s->exponent = exponent;
    s->first_bin = first_bin;
}

/* Drops the values that are not finite, and returns how many are left. */
static size_t note_range(summary *s, const sw_tensor *block, double *values, size_t count)
{
    size_t kept = 0;
    double least[LANES], most[LANES];
    for (int lane = 0; lane < LANES; lane++)
        most[lane] = -(least[lane] = INFINITY);
    for (size_t i = 0; i < count; i++) {
        values[kept] = values[i];
        kept += fabs(values[i]) <= DBL_MAX;
    }
    for (size_t i = kept; i % LANES; i++)
        values[i] = values[0];
    for (size_t i = 0; i < kept; i += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            least[lane] = values[i + lane] < least[lane] ? values[i + lane] : least[lane];
            most[lane] = values[i + lane] > most[lane] ? values[i + lane] : most[lane];
        }
    }
    if (!s->finite_count)
        s->most = -(s->least = INFINITY);
    for (int lane = 0; lane < LANES; lane++) {
        bool is_rounded = outgrows_double(s->dtype) && fmax(most[lane], -least[lane]) >= 0x1p53;
        for (size_t i = lane; is_rounded && i < kept; i += LANES) {
            if (values[i] == least[lane] || values[i] == most[lane]) {
                s->least = fminl(s->least, exact_value(block, values, i));
                s->most = fmaxl(s->most, exact_value(block, values, i));
            }
        }
        if (!is_rounded && (size_t)lane < kept) {
            s->least = fminl(s->least, least[lane]);
            s->most = fmaxl(s->most, most[lane]);
        }
    }
    return kept;
}

/* The moments are summed in units of bins, where nothing can overflow, and merged by Chan's rule.
 */
static void count_values(summary *s, const double *values, size_t count)
{
    double per_unit = ldexp(1, -s->exponent), origin = (double)s->first_bin;
    double sums[LANES] = {0}, squares[LANES] = {0};
    uint32_t bins[LANES][SUMMARY_BINS + 1] = {0}; /* the subtraction may round up to the end */
    for (size_t i = 0; i < count; i += LANES) {
        for (size_t lane = 0; lane < LANES && i + lane < count; lane++) {
            double place = values[i + lane] * per_unit - origin;
            bins[lane][(int)place]++;
            sums[lane] += place;
            squares[lane] += place * place;
        }
    }
    long double sum = 0, square_sum = 0, unit = ldexpl(1, s->exponent);
    int64_t last = bin_of(s->most, s->exponent) - s->first_bin;
    for (int lane = 0; lane < LANES; lane++) {
        sum += sums[lane];
        square_sum += squares[lane];
        for (int k = 0; k <= SUMMARY_BINS; k++)
            s->bins[k < last ? k : last] += bins[lane][k];
    }
    long double shift = (origin + sum / count) * unit - s->mean;
    long double share = (long double)count / (s->finite_count + count);
    s->squared_deviations += fmaxl(square_sum - sum * sum / count, 0) * unit * unit +
                             shift * shift * s->finite_count * share;
    s->mean += shift * share;
    s->finite_count += count;
}

sw_status summary_add(summary *s, const sw_tensor *piece, sw_error *error)
{
    double values[BLOCK];
    size_t total = (size_t)sw_tensor_count(piece);
    sw_status status = SW_OK;
    bool was_muted = sw_observers_mute(true);
    s->dtype = piece->dtype;
    for (size_t done = 0, count; done < total; done += count, s->count += count) {
        count = total - done < BLOCK ? total - done : BLOCK;
        sw_tensor block = sw_vector_of((char *)piece->data + done * sw_dtype_size(s->dtype),
                                       s->dtype, (int64_t)count);
        sw_tensor wide = sw_vector_of(values, SW_F64, (int64_t)count);
        if ((status = sw_cast(&wide, &block, NULL, error)))
            break;
        for (size_t i = 0; i < count && s->count + i < SUMMARY_VALUES; i++)
            s->first_values[s->count + i] = exact_value(&block, values, i);
        size_t kept = note_range(s, &block, values, count);
        if (kept) {
            widen_bins(s);
            count_values(s, values, kept);
        }
    }
    sw_observers_mute(was_muted);
    return status;
}

/* ---- Reporting ---- */

/* With enough digits to tell it from its neighbours in the dtype. */
static json_t *value_text(sw_dtype dtype, long double value)
{
    if (is_whole(dtype))
        return json_sprintf("%.0Lf", value);
    size_t size = sw_dtype_size(dtype) / (SW_DTYPE_BIT(dtype) & SW_COMPLEX_DTYPES ? 2 : 1);
    return json_sprintf("%.*Lg",
                        size == 8   ? DBL_DECIMAL_DIG
                        : size == 4 ? FLT_DECIMAL_DIG
                                    : 5,
                        value);
}

static json_t *value_of(const cli *c, sw_dtype dtype, long double value)
{
    if (!cli_wants_json(c) || outgrows_double(dtype) || !isfinite(value))
        return value_text(dtype, value);
    return is_whole(dtype) ? json_integer((json_int_t)value) : json_real((double)value);
}

static json_t *moment_of(const cli *c, long double value)
{
    return cli_wants_json(c) ? json_real((double)value) : json_sprintf("%.6Lg", value);
}

static json_t *first_values_of(const cli *c, const summary *s)
{
    json_t *values = json_array();
    for (size_t i = 0; i < s->count && i < SUMMARY_VALUES; i++)
        json_array_append_new(values, value_of(c, s->dtype, s->first_values[i]));
    if (cli_wants_json(c))
        return values;
    buffer text = {0};
    for (size_t i = 0; i < json_array_size(values); i++)
        buffer_format(&text, "%s%s", i ? " " : "", json_string_value(json_array_get(values, i)));
    buffer_add_text(&text, s->count > SUMMARY_VALUES ? " ..." : "");
    json_decref(values);
    values = json_stringn((const char *)text.data, text.size);
    buffer_free(&text);
    return values;
}

static int bin_count(const summary *s)
{
    return s->finite_count ? (int)(bin_of(s->most, s->exponent) - s->first_bin) + 1 : 0;
}

static long double bin_start(const summary *s, int k)
{
    return ldexpl((long double)(s->first_bin + k), s->exponent);
}

void summary_report(const cli *c, const summary *s, json_t *report)
{
    json_object_set_new(report, "count", cli_json_u64(s->count));
    if (SW_DTYPE_BIT(s->dtype) & SW_COMPLEX_DTYPES)
        json_object_set_new(report, "part", json_string("real"));
    if (s->count)
        json_object_set_new(report, "values", first_values_of(c, s));
    if (s->finite_count < s->count)
        json_object_set_new(report, "not_finite", cli_json_u64(s->count - s->finite_count));
    if (!s->finite_count)
        return;
    json_object_set_new(report, "min", value_of(c, s->dtype, s->least));
    json_object_set_new(report, "max", value_of(c, s->dtype, s->most));
    json_object_set_new(report, "mean", moment_of(c, s->mean));
    json_object_set_new(report, "std",
                        moment_of(c, sqrtl(s->squared_deviations / s->finite_count)));
    if (!cli_wants_json(c))
        return;
    json_t *bins = json_array();
    for (int k = 0; k < bin_count(s); k++)
        json_array_append_new(bins,
                              json_pack("{sfso}", "from", fmax((double)bin_start(s, k), -DBL_MAX),
                                        "count", cli_json_u64(s->bins[k])));
    json_object_set_new(report, "histogram", bins);
}

void summary_print_histogram(const cli *c, const summary *s)
{
    static const char bar[BAR_COLUMNS + 1] = "########################################";
    if (cli_wants_json(c) || bin_count(s) < 2)
        return;
    /* Each row is labelled with its least value, in enough digits to differ from the next. */
    int digits = 3 + (int)log10(fabs((double)s->first_bin) + SUMMARY_BINS), label_columns = 0;
    digits = is_whole(s->dtype) ? 20 : digits;
    uint64_t tallest = 0;
    for (int k = 0; k < bin_count(s); k++) {
        int columns = snprintf(NULL, 0, "%.*Lg", digits, bin_start(s, k));
        label_columns = columns > label_columns ? columns : label_columns;
        tallest = s->bins[k] > tallest ? s->bins[k] : tallest;
    }
    putchar('\n');
    for (int k = 0; k < bin_count(s); k++)
        printf("  %*.*Lg  %-*.*s  %" PRIu64 "\n", label_columns, digits, bin_start(s, k),
               BAR_COLUMNS, (int)lround((double)s->bins[k] / (double)tallest * BAR_COLUMNS), bar,
               s->bins[k]);
}

#include "api/seedfiles/seed_text.h"

#include "generator/base/text.h"
#include "generator/model/names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define COUNT(array) (sizeof(array) / sizeof *(array))

#define NO_BREAK_SPACE "\xC2\xA0"
#define MINUS_SIGN "\xE2\x88\x92"

static const char not_whole[] = "is not a whole number";
static const char too_large[] = "does not fit in 64 bits";

bool seed_text_is_blank(const char *text)
{
    static const char *const marks[] = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"};
    for (size_t i = 0; i < COUNT(marks); i++)
        if (!strcasecmp(text, marks[i]))
            return true;
    return false;
}

static bool take(const char **text, const char *prefix)
{
    bool found = names_has_prefix(*text, prefix);
    *text += found ? strlen(prefix) : 0;
    return found;
}

/* Passes over a sign, and over ' and ="...", with which spreadsheets keep a long number as text. */
static const char *skip_lead(const char *text, bool *negative)
{
    while (take(&text, NO_BREAK_SPACE) || take(&text, "'") || take(&text, "=\""))
        ;
    *negative = !take(&text, "+") && (take(&text, "-") || take(&text, MINUS_SIGN));
    return text;
}

static bool is_tail(const char *text)
{
    while (take(&text, NO_BREAK_SPACE) || take(&text, "'") || take(&text, "\"") || take(&text, " "))
        ;
    return !*text || *text == '#';
}

static bool is_wide_digit(const char *text)
{
    return take(&text, "\xEF\xBC") && (unsigned char)*text >= 0x90 && (unsigned char)*text <= 0x99;
}

bool seed_text_is_numeric(const char *text)
{
    text = skip_lead(text, &(bool){false});
    return strspn(text, DIGITS) || is_wide_digit(text);
}

bool seed_text_is_hex(const char *text)
{
    if (strspn(text, "123456789"))
        return false;
    return !strncasecmp(skip_lead(text, &(bool){false}), "0x", 2);
}

static bool append_digits(const char *text, size_t count, uint64_t *value)
{
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, text[i] - '0', value))
            return false;
    return true;
}

/* The mark at `text`, if a group of exactly three digits follows it. */
static const char *group_mark(const char *text, bool alone)
{
    static const char *const marks[] = {
        " ", ",", ".", "_", "'", NO_BREAK_SPACE, "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};
    for (size_t i = alone; *text && i < COUNT(marks); i++)
        if (names_has_prefix(text, marks[i]) && strspn(text + strlen(marks[i]), DIGITS) == 3)
            return marks[i];
    return NULL;
}

/* What follows the first digits in 123.0, or in the 1.2300e+02 of numpy.savetxt. */
static const char *parse_float_part(const char *text, uint64_t *value)
{
    size_t places = take(&text, ".") || take(&text, ",") ? strspn(text, DIGITS) : 0;
    const char *end = text + places;
    uint64_t shift = 0;
    if (take(&end, "e") || take(&end, "E")) {
        take(&end, "+");
        if (!text_to_u64(end, strspn(end, DIGITS), &shift))
            return not_whole;
        end += strspn(end, DIGITS);
    }
    if (end == text || !is_tail(end))
        return not_whole;
    if (shift > places)
        return "is in scientific notation, which has dropped digits: export the seeds as text";
    if (strspn(text + shift, "0") < places - shift)
        return not_whole;
    if (!append_digits(text, shift, value) || *value >> 53)
        return "went through floating point and has lost digits: export the seeds as text";
    return NULL;
}

static const char *parse_decimal(const char *text, bool alone, uint64_t *value)
{
    size_t size = strspn(text, DIGITS), groups = 0;
    if (!size)
        return is_wide_digit(text) ? "has full-width digits: write it in ASCII" : not_whole;
    if (!text_to_u64(text, size, value))
        return too_large;
    bool may_group = size <= 3 && *text != '0' && !strpbrk(text, "eE");
    const char *at = text + size, *mark = may_group ? group_mark(at, alone) : NULL;
    for (; mark && group_mark(at, alone) == mark; at += strlen(mark) + 3, groups++)
        if (!append_digits(at + strlen(mark), 3, value))
            return too_large;
    if (groups == 1 && is_tail(at) && (*mark == '.' || (*mark == ',' && *value % 1000 == 0)))
        return "could hold a decimal mark or a thousands mark: write it with neither";

    if (alone && *at == ' ' && seed_text_is_numeric(at + 1))
        return "could be one seed or several: put one on each line, without spaces";
    return is_tail(at) ? NULL : parse_float_part(at, value);
}

static const char *parse_hex(const char *text, uint64_t *value)
{
    size_t size = strspn(text, DIGITS "abcdefABCDEF");
    if (!size || !is_tail(text + size))
        return not_whole;
    *value = strtoull(text, NULL, 16);
    return size - strspn(text, "0") > 16 ? too_large : NULL;
}

const char *seed_text_parse(const char *text, bool alone, uint64_t *out)
{
    if (text_to_u64(text, strlen(text), out))
        return NULL;
    bool negative;
    uint64_t value = 0;
    text = skip_lead(text, &negative);
    const char *fault = take(&text, "0x") || take(&text, "0X") ? parse_hex(text, &value)
                                                               : parse_decimal(text, alone, &value);
    if (!fault && negative && value > UINT64_C(1) << 63)
        fault = too_large;
    if (!fault)
        *out = negative ? -value : value;
    return fault;
}

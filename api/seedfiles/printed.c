#include "api/seedfiles/printed.h"

#include "api/seedfiles/seed_heading.h"
#include "api/seedfiles/seed_text.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define BLANKS " \t"
#define LINE_END "\r\n"

typedef struct scanner {
    const char *at;
    uint32_t line;
    document *document;
    sw_error *error;
} scanner;

static void skip(scanner *s, const char *bytes)
{
    for (; *s->at && strchr(bytes, *s->at); s->at++)
        s->line += *s->at == '\n' || (*s->at == '\r' && s->at[1] != '\n');
}

/* Comments too. */
static void skip_gaps(scanner *s, const char *bytes)
{
    for (skip(s, bytes); *s->at == '#' || !strncmp(s->at, "//", 2); skip(s, bytes))
        s->at += strcspn(s->at, LINE_END);
}

static bool take(scanner *s, const char *text)
{
    bool found = !strncmp(s->at, text, strlen(text));
    s->at += found ? strlen(text) : 0;
    return found;
}

static bool ends_line(const char *at)
{
    return strchr(LINE_END "#", at[strspn(at, BLANKS)]);
}

static bool starts_number(const char *at)
{
    at += *at == '"' || *at == '\'';
    return strspn(at + (*at == '-' || *at == '+'), DIGITS);
}

/* Takes a value without its quotes, R's L, or the stop that ends a sentence. */
static sw_status add_token(scanner *s)
{
    const char *start = s->at, *end = start + 1 + strcspn(start + 1, BLANKS LINE_END ",;)]}#");
    s->at = end;
    start += *start == '"' || *start == '\'';
    while (end - start > 1 && strchr("\"'L.", end[-1]) && *start != '.')
        end--;
    return document_add(s->document, (span){(const uint8_t *)start, (size_t)(end - start)},
                        DOC_TEXT, s->line, s->error);
}

/* Takes what follows an opening bracket. */
static sw_status add_list(scanner *s, char closing)
{
    uint32_t line = s->line;
    RETURN_IF_ERROR(document_open(s->document, false, line, s->error));
    for (; skip_gaps(s, BLANKS LINE_END ",;"), *s->at != closing;) {
        if (!*s->at)
            return sw_fail(s->error, SW_INVALID, "line %" PRIu32 ": a list is never closed", line);
        RETURN_IF_ERROR(add_token(s));
    }
    s->at++;
    document_close(s->document);
    return SW_OK;
}

/* ---- R ---- */

static bool take_index(scanner *s, uint64_t *index)
{
    size_t size = *s->at == '[' ? strspn(s->at + 1, DIGITS) : 0;
    if (!size || strncmp(s->at + 1 + size, "] ", 2) != 0 || !text_to_u64(s->at + 1, size, index))
        return false;
    s->at += size + 2;
    skip(s, BLANKS);
    return starts_number(s->at) || take(&(scanner){.at = s->at}, "NA");
}

sw_status printed_read_vectors(span text, document *out, sw_error *error)
{
    scanner s = {(const char *)text.data, 1, out, error};
    uint64_t index, count = 0;
    *out = (document){0};
    RETURN_IF_ERROR(document_open(out, false, 1, error));
    for (; skip_gaps(&s, BLANKS LINE_END), *s.at; s.at += strcspn(s.at, LINE_END)) {
        if (*s.at == '>')
            continue; /* the prompt, and what was typed at it */
        if (!take_index(&s, &index) || (!count && index != 1)) {
            if (!count)
                return SW_OK;
            return sw_fail(error, SW_INVALID, "line %" PRIu32 " is not part of an R vector",
                           s.line);
        }
        if (index != 1 && index != count + 1)
            return sw_fail(error, SW_INVALID,
                           "line %" PRIu32 " starts at element %" PRIu64 ", but %" PRIu64
                           " came before it",
                           s.line, index, count);
        for (count = index - 1; !ends_line(s.at); count++, skip(&s, BLANKS))
            RETURN_IF_ERROR(add_token(&s));
    }
    out->syntax = count ? "R's output" : NULL;
    return SW_OK;
}

/* ---- Lists ---- */

/* The bracket that closes the list which starts here, or 0. */
static char take_opening(scanner *s)
{
    static const char *const openings[] = {"[",
                                           "{",
                                           "(",
                                           "c(",
                                           "array([",
                                           "np.array([",
                                           "numpy.array([",
                                           "tensor([",
                                           "torch.tensor(["};
    for (size_t i = 0; i < sizeof openings / sizeof *openings; i++)
        if (take(s, openings[i]))
            return s->at[-1] == '(' ? ')' : s->at[-1] == '[' ? ']' : '}';
    return 0;
}

sw_status printed_read_lists(span text, document *out, sw_error *error)
{
    scanner s = {(const char *)text.data, 1, out, error};
    *out = (document){0};
    for (; skip_gaps(&s, BLANKS LINE_END ","), *s.at;) {
        const char *start = s.at;
        size_t size = strcspn(start, LINE_END);
        char closing = take_opening(&s);
        if (!closing &&
            (starts_number(start) || memchr(start, '[', size) || memchr(start, '=', size)))
            return SW_OK;
        if (!closing) {
            char title[256];
            snprintf(title, sizeof title, "%.*s", (int)size, start);
            if (seed_heading_has_value(title))
                return SW_OK;
            s.at += size;
            continue;
        }
        const char *inside = s.at;
        if (add_list(&s, closing))
            return SW_OK;
        for (const char *mark = "[{:"; *mark; mark++)
            if (memchr(inside, *mark, (size_t)(s.at - inside)))
                return SW_OK;
        if (*start != '[' && closing == ']')
            s.at += strcspn(s.at, LINE_END); /* ", dtype=uint64)" */
        skip(&s, BLANKS ",;");
        if (!ends_line(s.at))
            return SW_OK;
    }
    out->syntax = document_size(out) ? "its text" : NULL;
    return SW_OK;
}

/* ---- Labels ---- */

typedef struct label_reader {
    scanner s;
    const column_choice *choice;
    bool found;     /* a value for a key that is wanted */
    sw_error doubt; /* the first */
} label_reader;

static bool is_wanted(const column_choice *choice, const char *key)
{
    for (size_t i = 0; i < choice->count; i++)
        if (!strcasecmp(key, choice->names[i]) || !strcmp(choice->names[i], "all"))
            return true;
    return !choice->count && seed_heading_fit(key) >= FIT_RIVAL;
}

static void add_doubt(label_reader *r, const char *what)
{
    if (!r->doubt.status)
        error_set(&r->doubt, SW_INVALID, "line %" PRIu32 " %s", r->s.line, what);
}

/* Passes over what stands between a key and its value, and says whether it is a sign. */
static bool take_separator(scanner *s)
{
    static const char *const words[] = {"set ", "is ", "was ", "used", "value", "to "};
    skip(s, "\"'" BLANKS);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (take(s, words[i]))
            skip(s, BLANKS);
    bool is_sign = take(s, ":=") || take(s, "<-") || take(s, "=") || take(s, ":");
    skip(s, BLANKS);
    return is_sign;
}

/* A number, or after "seeds" a run of them. */
static sw_status add_numbers(label_reader *r, const char *key, bool is_signed)
{
    scanner *s = &r->s;
    bool is_plural = strcasestr(key, "seeds");
    RETURN_IF_ERROR(document_open(s->document, false, s->line, s->error));
    RETURN_IF_ERROR(add_token(s));
    while (is_plural && starts_number(s->at + strspn(s->at, BLANKS ",;"))) {
        skip(s, BLANKS ",;");
        RETURN_IF_ERROR(add_token(s));
    }
    document_close(s->document);
    const char *next = s->at + strspn(s->at, BLANKS);
    bool may_be_index = !is_signed && (starts_number(next) || *next == '=' || *next == ':' ||
                                       !strncmp(next, "of ", 3) || !strncmp(next, "->", 2) ||
                                       !strncmp(next, "is ", 3));
    if (is_wanted(r->choice, key) && (may_be_index || (*s->at == ',' && starts_number(s->at + 1))))
        add_doubt(r, "has several numbers that could be the seed");
    return SW_OK;
}

static bool is_missing(const char *value)
{
    char word[8];
    snprintf(word, sizeof word, "%.*s", (int)MIN(strspn(value, LETTERS), sizeof word), value);
    return *word && seed_text_is_blank(word);
}

/* Takes the value, if any, that follows `key`. */
static sw_status read_value(label_reader *r, const char *key, bool *has_value)
{
    scanner *s = &r->s, ahead = *s;
    bool is_signed = take_separator(&ahead), wanted = is_wanted(r->choice, key);
    bool says_seed = seed_heading_fit(key) >= FIT_STRONG;
    scanner list = ahead;
    skip(&list, is_signed ? BLANKS LINE_END : "");
    char closing = take_opening(&list);
    scanner first = list;
    skip_gaps(&first, BLANKS LINE_END);
    *has_value = (is_signed || says_seed || (wanted && r->choice->count)) &&
                 starts_number(closing ? first.at : ahead.at);
    if (!*has_value) {
        if (wanted && says_seed && is_signed && ends_line(ahead.at))
            add_doubt(r, "names seeds, and what follows is no list of them");
        else if (!r->choice->count && says_seed && is_signed && !is_missing(ahead.at))
            add_doubt(r, "gives a seed that is not a number: start it with #, or give --column KEY "
                         "to read only the numbers that follow that key");
        return SW_OK;
    }
    r->found |= wanted;
    *s = closing ? list : ahead;
    RETURN_IF_ERROR(document_add(s->document, text_span(key), DOC_TEXT, s->line, s->error));
    RETURN_IF_ERROR(closing ? add_list(s, closing) : add_numbers(r, key, is_signed));
    const char *next = s->at + strspn(s->at, BLANKS);
    if (wanted && (*next == '+' || *next == '*'))
        add_doubt(r, "computes its seeds: give their values");
    return SW_OK;
}

static sw_status read_line(label_reader *r)
{
    scanner *s = &r->s;
    size_t plain = strspn(s->at, DIGITS BLANKS ",;|.-[]");
    if (strcspn(s->at, DIGITS LINE_END) < plain && ends_line(s->at + plain))
        add_doubt(r, "has numbers with no key, among lines that name their seeds: start it with #, "
                     "or give it a key");
    /* Whether a word for a seed has come, and no value for it. */
    bool is_open = false, has_value;
    for (char key[64] = "", before[64]; !strchr(LINE_END, *s->at);) {
        if (is_open && strchr(DIGITS, *s->at))
            add_doubt(r,
                      "speaks of a seed, but which number that is is not clear: start it with #, "
                      "or give --column KEY to read only what follows that key");
        if (!strchr(LETTERS, *s->at)) {
            s->at += take(&(scanner){.at = s->at}, " # ") ? strcspn(s->at, LINE_END) : 1;
            continue;
        }
        size_t size = strspn(s->at, LETTERS DIGITS "-");
        memcpy(before, key, sizeof key);
        snprintf(key, sizeof key, "%.*s", (int)(size < sizeof key ? size : sizeof key), s->at);
        s->at += size;
        if (!strcasecmp(before, "of") && !strcasecmp(key, "seeds"))
            continue; /* "Number of seeds: 4" */
        RETURN_IF_ERROR(read_value(r, key, &has_value));
        if (!r->choice->count && seed_heading_fit(key) >= FIT_STRONG)
            is_open = !has_value && !is_missing(s->at + strspn(s->at, "=:" BLANKS));
    }
    return SW_OK;
}

sw_status printed_read_labels(span text, const column_choice *choice, document *out,
                              sw_error *error)
{
    label_reader r = {.s = {(const char *)text.data, 1, out, error}, .choice = choice};
    *out = (document){0};
    sw_status status = document_open(out, true, 1, error);
    while (!status && (skip_gaps(&r.s, BLANKS LINE_END), *r.s.at))
        status = read_line(&r);
    /* Lists with names, none of which says "seed", are refused by those names. */
    const char *first = input_skip_comments((const char *)text.data);
    bool is_script = document_size(out) && first[strcspn(first, "=,;" LINE_END)] == '=';
    out->syntax = r.found || is_script ? "its text" : NULL;
    if (!out->syntax)
        return status == SW_INVALID ? SW_OK : status;
    return status || !r.doubt.status ? status : sw_fail(error, SW_INVALID, "%s", r.doubt.message);
}

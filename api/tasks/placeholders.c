/* Many programs read text that is no number as the seed 0, so a mistyped placeholder would give
 * every task one seed. What is nearly a placeholder is therefore refused, unless the text around it
 * shows that it is the program's own. */
#include "api/tasks/placeholders.h"

#include "api/tasks/scripts.h"
#include "api/tasks/seed_names.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "generator/model/names.h"

#include <ctype.h>
#include <stdio.h>

#define DIGITS "0123456789"
#define OPERATORS "+-*/%!"

enum {
    LONGEST_BYTES = 80, /* longer text in braces is nobody's attempt at a placeholder */
    REMEMBERED_NAMES = 16
};

/* Words that are one letter from "seed", and likelier to be meant than mistyped. */
static const char *const ordinary_words[] = {"speed", "steed", "seek", "seen", "seem", "send",
                                             "shed",  "sled",  "feed", "need", "deed", "reed"};

/* Other programs' words for a seed. */
static const char *const synonyms[] = {"randomstate", "seedvalue", "seednumber"};

typedef enum meaning {
    MEANS_SEED,
    MEANS_SEED32,
    MEANS_ITEM,
    MEANS_NAME
} meaning;

typedef struct placeholder {
    char name[48]; /* what stands between the braces; "" ends a list */
    meaning means;
    const char *seed_name; /* NULL in a bare {seed} */
    size_t index;
} placeholder;

typedef struct placeholders {
    placeholder each[2 * SW_ITEM_SEEDS + 5];
} placeholders;

static bool is_seed(const placeholder *p)
{
    return p->means <= MEANS_SEED32;
}

/* In the commands of a numbered plan, {name} is the program's own. */
static void list_placeholders(const sw_item_seeds *item, text_kind kind, placeholders *out)
{
    placeholder *p = out->each;
    for (size_t i = 0; i < item->count && *item->seed_names[i]; i++)
        for (meaning m = MEANS_SEED; m <= MEANS_SEED32; m++, p++) {
            *p = (placeholder){.means = m, .seed_name = item->seed_names[i], .index = i};
            snprintf(p->name, sizeof p->name, "seed%s:%.31s", m ? "32" : "", p->seed_name);
        }
    *p++ = (placeholder){.name = "seed", .means = MEANS_SEED};
    *p++ = (placeholder){.name = "seed32", .means = MEANS_SEED32};
    *p++ = (placeholder){.name = "item", .means = MEANS_ITEM};
    if (item->name || kind == TEXT_PATH)
        *p++ = (placeholder){.name = "name", .means = MEANS_NAME};
    *p = (placeholder){0};
}

/* An opening brace and the name after it. */
typedef struct braces {
    char name[LONGEST_BYTES + 1];
    size_t size; /* of all that they take up in the text */
    bool is_closed;
} braces;

/* ${seed} is a shell's variable. */
static bool read_braces(const char *text, const char *at, braces *out)
{
    if (*at != '{' || (at > text && at[-1] == '$'))
        return false;
    size_t size = 0;
    const char *name = at + 1;
    while (size < LONGEST_BYTES && (scripts_is_in_identifier(name[size]) ||
                                    (name[size] && strchr(" :." OPERATORS, name[size]))))
        size++;
    snprintf(out->name, sizeof out->name, "%.*s", (int)size, name);
    out->is_closed = name[size] == '}';
    out->size = 1 + size + (name[size] != 0);
    return size && strchr("})]", name[size]);
}

static const placeholder *find(const placeholder *known, const braces *b)
{
    for (; b->is_closed && *known->name; known++)
        if (!strcmp(known->name, b->name))
            return known;
    return NULL;
}

/* ---- Near misses ---- */

static void simplify(const char *name, char out[LONGEST_BYTES + 1])
{
    for (; *name; name++)
        if (!strchr(" _-", *name))
            *out++ = (char)tolower((unsigned char)*name);
    *out = 0;
}

/* Whether the two are equal but for two neighbours that are swapped or, if `any_slip`, for a letter
 * that is wrong, missing or extra. */
static bool is_one_slip(const char *a, const char *b, bool any_slip)
{
    for (; *a && *a == *b; a++)
        b++;
    if (*a == *b || (*a && *b && a[0] == b[1] && a[1] == b[0] && !strcmp(a + 2, b + 2)))
        return true;
    return any_slip && ((*a && !strcmp(a + 1, b)) || (*b && !strcmp(a, b + 1)) ||
                        (*a && *b && !strcmp(a + 1, b + 1)));
}

#define IS_AMONG(word, list) is_among(word, list, sizeof(list) / sizeof *(list))

static bool is_among(const char *word, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(word, list[i]))
            return true;
    return false;
}

/* As in {seed64}, {seed+1}, {seed:sim} or {seed:08d}, but not awk's {seed++} or jq's {seed: 1}. */
static bool has_suffix(const char *typed, const char *simple, const char *name)
{
    if (!names_has_prefix(simple, name))
        return false;
    const char *rest = simple + strlen(name);
    if (*rest != ':') {
        rest += strspn(rest, DIGITS);
        return !*rest || (strchr(OPERATORS, *rest) && rest[strspn(rest, OPERATORS)]);
    }
    return !strpbrk(typed, " .") && rest[1 + strspn(rest + 1, DIGITS "-")];
}

/* As in {rng_seed}, but not awk's {print seed} or Python's {args.seed}. */
static bool has_prefix(const char *typed, const char *simple, const char *name)
{
    size_t size = strlen(simple), name_size = strlen(name);
    typed += strspn(typed, " ");
    typed += strcspn(typed, " :.+*/%!");
    return !typed[strspn(typed, " ")] &&
           (IS_AMONG(simple, synonyms) ||
            (size > name_size && !strcmp(simple + size - name_size, name)));
}

/* As in {sim}, {seed_sim}, {seed.sim} or {sim:seed}. */
static bool misplaces_seed_name(const char *simple, const placeholder *p)
{
    char name[LONGEST_BYTES + 1] = "";
    simplify(p->seed_name, name);
    const char *word = p->means == MEANS_SEED ? "seed" : "seed32";
    if (names_has_prefix(simple, name)) {
        const char *rest = simple + strlen(name);
        if (!*rest || !strcmp(rest + strspn(rest, ":."), word))
            return true;
    }
    const char *rest = names_has_prefix(simple, word) ? simple + strlen(word) : "";
    return !strcmp(rest + strspn(rest, ":."), name);
}

static bool is_near(const braces *b, const char *simple, const placeholder *p, const char *name)
{
    if (is_one_slip(simple, name, is_seed(p)))
        return true;
    if (p->seed_name && misplaces_seed_name(simple, p))
        return true;
    return is_seed(p) && (has_suffix(b->name, simple, name) || has_prefix(b->name, simple, name));
}

static const placeholder *find_similar(const placeholder *known, const braces *b)
{
    char whole[LONGEST_BYTES + 1] = "", name[LONGEST_BYTES + 1] = "";
    simplify(b->name, whole);
    const char *simple = whole + (names_has_prefix(whole, "seedwell") ? strlen("seedwell") : 0);
    const placeholder *similar = NULL;
    for (; !IS_AMONG(simple, ordinary_words) && *known->name; known++) {
        simplify(known->name, name);
        if (!strcmp(simple, name))
            return known;
        if (!similar && b->is_closed && is_near(b, simple, known, name))
            similar = known;
    }
    return similar;
}

static bool is_doubled(const char *text, const char *at, const braces *b)
{
    return at > text && at[-1] == '{' && b->is_closed && at[b->size] == '}';
}

/* Whether the braces that end at `after` are a pattern whose replacement is a placeholder, as in
 * sed's s/{SEED}/{seed}/ or Python's replace("{SEED}", "{seed}"). */
static bool is_pattern(const placeholder *known, const char *text, const char *after)
{
    size_t gap = strspn(after, "/|#@,}\\\"' ");
    braces b;
    return strcspn(after, "/|#@,") < gap && read_braces(text, after + gap, &b) && find(known, &b);
}

/* ---- Filling in ---- */

typedef struct filler {
    filling *f;
    span text;
    text_kind kind;
    placeholders known;
    /* Finding out whether a name is defined takes a pass over the text. */
    struct {
        char name[LONGEST_BYTES + 1];
        bool is_defined;
    } remembered[REMEMBERED_NAMES];
    size_t searches;
} filler;

static bool is_defined(filler *r, const braces *b)
{
    for (size_t i = 0; i < REMEMBERED_NAMES; i++)
        if (!strcmp(r->remembered[i].name, b->name))
            return r->remembered[i].is_defined;
    size_t i = r->searches++ % REMEMBERED_NAMES;
    const char *name = b->name + strspn(b->name, " ");
    memcpy(r->remembered[i].name, b->name, sizeof b->name);
    return r->remembered[i].is_defined =
               scripts_defines(r->text, name, strcspn(name, " :." OPERATORS));
}

static sw_status refuse(const filler *r, const char *at, size_t size, const placeholder *meant,
                        sw_error *error)
{
    bool lacks_name = is_seed(meant) && !meant->seed_name && r->f->item->count > 1;
    return sw_fail(error, SW_INVALID,
                   "%.*s is no placeholder, and would reach the program as text: write {%s%s%s, or "
                   "if the text is meant, put a backslash before its opening brace, in quotes",
                   (int)size, at, meant->name, lacks_name ? ":NAME} with one of " : "}",
                   lacks_name ? seed_names_of(r->f->item).text : "");
}

static void add_number(buffer *out, uint64_t value)
{
    char text[20];
    buffer_add(out, text, (size_t)(text_from_u64(text, value, 1) - text));
}

static sw_status add_seed(filling *f, const placeholder *p, buffer *out, sw_error *error)
{
    if (!p->seed_name && __builtin_popcount(f->usable) != 1)
        return sw_fail(error, SW_INVALID,
                       "{%s} could be any of the seeds %s: name one, as in {%s:%s}", p->name,
                       seed_names_of(f->item).text, p->name, f->item->seed_names[0]);
    size_t index = p->seed_name ? p->index : (size_t)__builtin_ctz(f->usable);
    if (!(f->usable >> index & 1))
        return sw_fail(error, SW_INVALID,
                       "{%s} is a seed that this run does not use: list it in --seeds", p->name);
    const sw_item *item = &f->item->each[index];
    add_number(out, p->means == MEANS_SEED ? item->seed : item->seed32);
    f->seeds |= UINT32_C(1) << index;
    return SW_OK;
}

static bool leaves_folder(const char *name, bool starts_path)
{
    for (const char *at = name; (at = strstr(at, "..")); at++)
        if ((at == name || at[-1] == '/') && (!at[2] || at[2] == '/'))
            return true;
    return starts_path && *name == '/';
}

static sw_status add_name(const filler *r, const char *at, buffer *out, sw_error *error)
{
    const char *name = r->f->item->name;
    if (!name)
        return sw_fail(error, SW_INVALID, "this item has no name for {name}: write {item}");
    if (r->kind == TEXT_SCRIPT && !scripts_is_inert(r->text, at, name))
        return sw_fail(error, SW_INVALID,
                       "the script would read part of the name '%s' as code: in place of {name}, "
                       "use the variable \"$SEEDWELL_NAME\", or pass {name} as an argument",
                       name);
    if (r->kind == TEXT_PATH && leaves_folder(name, at == (const char *)r->text.data))
        return sw_fail(error, SW_INVALID,
                       "the name '%s' would lead %s out of its folder: write {item} there", name,
                       (const char *)r->text.data);
    buffer_add_text(out, name);
    return SW_OK;
}

static sw_status add_value(const filler *r, const placeholder *p, const char *at, buffer *out,
                           sw_error *error)
{
    r->f->has_filled = true;
    if (is_seed(p))
        return add_seed(r->f, p, out, error);
    if (p->means == MEANS_NAME)
        return add_name(r, at, out, error);
    add_number(out, r->f->item->number);
    return SW_OK;
}

/* Adds what the braces at `at` become, which are `meant` or nearly so. */
static sw_status fill_braces(filler *r, const char *at, const braces *b, const placeholder *meant,
                             buffer *out, sw_error *error)
{
    const char *text = (const char *)r->text.data;
    const placeholder *exact = find(r->known.each, b);
    if (at > text && at[-1] == '\\') {
        out->size -= out->size > 0;
    } else if (!exact) {
        if (!is_defined(r, b) && !is_pattern(r->known.each, text, at + b->size))
            return refuse(r, at, b->size, meant, error);
    } else if (is_seed(exact) || !scripts_is_formatted(r->text, at) || !is_defined(r, b)) {
        return is_doubled(text, at, b)
                   ? sw_fail(error, SW_INVALID,
                             "{{%s}} would reach the program as a value in braces: write {%s} for "
                             "the value, or '\\{%s}' for the text",
                             b->name, b->name, b->name)
                   : add_value(r, exact, at, out, error);
    }
    buffer_add(out, at, b->size);
    return SW_OK;
}

static size_t line_of(const char *text, const char *at)
{
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

sw_status placeholders_fill(filling *f, span text, text_kind kind, buffer *out, sw_error *error)
{
    filler r = {.f = f, .text = text, .kind = kind};
    list_placeholders(f->item, kind, &r.known);
    const char *start = (const char *)text.data, *end = start + text.size, *copied = start;
    for (const char *at = start; (at = memchr(at, '{', (size_t)(end - at)));) {
        braces b;
        const placeholder *meant =
            read_braces(start, at, &b) ? find_similar(r.known.each, &b) : NULL;
        if (!meant) {
            at++;
            continue;
        }
        buffer_add(out, copied, (size_t)(at - copied));
        sw_status status = fill_braces(&r, at, &b, meant, out, error);
        if (status) {
            f->line = line_of(start, at);
            return status;
        }
        copied = at += b.size;
    }
    buffer_add(out, copied, (size_t)(end - copied) + 1);
    if (out->failed)
        return sw_fail_no_memory(error);
    out->size--;
    return SW_OK;
}

sw_status placeholders_fill_text(filling *f, const char *text, text_kind kind, char **out,
                                 sw_error *error)
{
    buffer filled = {0};
    sw_status status = placeholders_fill(f, text_span(text), kind, &filled, error);
    if (status)
        buffer_free(&filled);
    else
        *out = (char *)filled.data;
    return status;
}

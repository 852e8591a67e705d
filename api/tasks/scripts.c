#include "api/tasks/scripts.h"

#include "generator/model/names.h"

#include <ctype.h>

enum {
    REACH_BYTES = 1000 /* how far along a line to look, so that long lines cost no more */
};

bool scripts_is_in_identifier(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Where the run of bytes before `at` starts that has none of `stops`. */
static const char *back_to(span text, const char *at, const char *stops)
{
    for (int i = 0; i < REACH_BYTES && at > (const char *)text.data && !strchr(stops, at[-1]); i++)
        at--;
    return at;
}

static bool holds(const char *from, const char *to, const char *word)
{
    return memmem(from, (size_t)(to - from), word, strlen(word)) != NULL;
}

/* ---- Variables ---- */

/* `item = int('{item}')` only takes our value. */
static bool assigns_own_value(const char *value, const char *name, size_t size)
{
    if (*value == '=' || value[strspn(value, " \"'")] == '{')
        return false;
    for (int i = 0; i < REACH_BYTES && !strchr(";\n ", value[i]); i++)
        if (value[i] == '{' && !strncmp(value + i + 1, name, size))
            return false;
    return true;
}

/* As in `for name, n in`, `def f(name)` and `with f() as name:`. */
static bool is_bound(span text, const char *at, const char *after)
{
    const char *statement = back_to(text, at, ";:\n\"'{");
    return *after && strchr(",):", *after) &&
           ((holds(statement, at, "for ") && !holds(statement, at, " in ")) ||
            holds(statement, at, "def ") || holds(statement, at, "lambda ") ||
            (at - statement >= 4 && !strncmp(at - 4, " as ", 4)));
}

bool scripts_defines(span text, const char *name, size_t size)
{
    const char *start = (const char *)text.data, *end = start + text.size;
    for (const char *at = start; size && (at = memmem(at, (size_t)(end - at), name, size)); at++) {
        if (at > start && (scripts_is_in_identifier(at[-1]) || at[-1] == '-'))
            continue;
        const char *after = at + size + strspn(at + size, " ");
        if (*after == '=' ? assigns_own_value(after + 1 + strspn(after + 1, " "), name, size)
                          : (after > at + size && names_has_prefix(after, "in ")) ||
                                is_bound(text, at, after))
            return true;
    }
    return false;
}

/* ---- Strings ---- */

/* The quote on this line that opened the string around `at`, or NULL. */
static const char *opening_quote(span text, const char *at)
{
    const char *open = NULL;
    for (const char *c = back_to(text, at, "\n"); c < at; c++)
        if (*c == '\\')
            c++;
        else if (open ? *c == *open : *c == '"' || *c == '\'')
            open = open ? NULL : c;
    return open;
}

/* Python may itself stand in a shell's quotes, so only the nearest quote of each kind counts. */
bool scripts_is_formatted(span text, const char *at)
{
    const char *start = (const char *)text.data;
    for (const char *const *stops = (const char *const[]){"\"\n", "'\n", NULL}; *stops; stops++) {
        const char *inside = back_to(text, at, *stops), *prefix = inside - 1;
        if (inside == start || *prefix != **stops)
            continue;
        while (prefix > start && *(prefix - 1) == **stops)
            prefix--;
        const char *quotes = prefix;
        while (prefix > start && quotes - prefix < 3 && scripts_is_in_identifier(prefix[-1]))
            prefix--;
        size_t size = (size_t)(quotes - prefix);
        if (size < 3 && strspn(prefix, "fFrR") == size && strcspn(prefix, "fF") < size)
            return true;
        const char *close = memchr(at, **stops, strnlen(at, REACH_BYTES));
        if (close && names_has_prefix(close + 1, ".format("))
            return true;
    }
    return false;
}

/* ---- Users' text ---- */

/* A shell's c may stand anywhere among its other letters, as in -cx. */
static bool takes_script(const char *option)
{
    size_t size = strlen(option);
    if (*option == '-' && size >= 2 && size <= 5 && option[1] != '-')
        return strchr(option, 'c') || option[size - 1] == 'e';
    return !strcmp(option, "--wrap") || !strcmp(option, "--command") || !strcmp(option, "--eval");
}

bool scripts_is_script(const char *const *words, size_t index)
{
    if (!index || !strpbrk(words[index], " \n(;|<>`"))
        return false;
    /* Further options may stand between, as in `sh -c -x -- SCRIPT`. */
    for (size_t i = index;
         --i && *words[i] == '-' && (i + 1 == index || strlen(words[i + 1]) == 2);)
        if (takes_script(words[i]))
            return true;
    return names_has_prefix(words[index], "--wrap=");
}

bool scripts_is_script_file(span text)
{
    return names_has_prefix((const char *)text.data, "#!");
}

bool scripts_is_inert(span text, const char *at, const char *value)
{
    /* A command that is substituted between double quotes is not itself in quotes. */
    const char *quote = opening_quote(text, at);
    bool is_quoted = quote && !holds(quote, at, "$(") && !holds(quote, at, "`");
    const char *special = is_quoted ? "'\"`$\\" : "'\"`$\\ ;&|<>(){}[]*?#!~";
    return !strpbrk(value, special);
}

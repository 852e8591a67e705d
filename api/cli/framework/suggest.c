/* "Did you mean": the commands and options that are nearest to a word which is neither. */
#include "api/cli/framework/framework.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_WORD = 40,
    MAX_SUGGESTIONS = 4,
    FAR = MAX_WORD
};

/* Counts the letters to add, drop, change or swap with a neighbour. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b), d[MAX_WORD + 1][MAX_WORD + 1];
    if (rows > MAX_WORD || columns > MAX_WORD)
        return FAR;
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            d[i][j] = MAX(i, j);
            if (!i || !j)
                continue;
            size_t change = d[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            d[i][j] = MIN(change, MIN(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[rows][columns];
}

/* FAR if `typed` is no near miss of `word`. One that starts the other is as near as one slip. */
static size_t distance(const char *typed, const char *word)
{
    size_t edits = edit_distance(typed, word), shorter = MIN(strlen(typed), strlen(word));
    if (edits > 1 && shorter > 2 && !strncmp(typed, word, shorter))
        return 1;
    return edits <= (shorter > 4 ? 2 : 1) ? edits : FAR;
}

typedef struct nearest {
    size_t distance, count;
    const char *words[MAX_SUGGESTIONS];
} nearest;

static void consider(nearest *n, const char *word, size_t distance)
{
    if (distance < n->distance)
        *n = (nearest){.distance = distance};
    for (size_t i = 0; i < n->count; i++)
        if (!strcmp(n->words[i], word))
            return;
    if (distance == n->distance && distance < FAR && n->count < MAX_SUGGESTIONS)
        n->words[n->count++] = word;
}

static suggestion phrase(const nearest *n, const char *lead)
{
    suggestion s = {""};
    for (size_t i = 0; i < n->count; i++) {
        size_t size = strlen(s.text);
        snprintf(s.text + size, sizeof s.text - size, "%s'%s%s'%s",
                 !i                  ? "; did you mean "
                 : i + 1 == n->count ? " or "
                                     : ", ",
                 lead, n->words[i], i + 1 == n->count ? "?" : "");
    }
    return s;
}

/* What other programs call our commands. */
static const char *const synonyms[][2] = {
    {"ls", "list"},
    {"rm", "retire"},
    {"delete", "retire"},
    {"remove", "retire"},
    {"new", "create"},
    {"info", "show"},
    {"history", "log"},
    {"audit", "verify"},
    {"version", "--version"},
    {"plans", "list plans"},
    {"plan list", "list plans"},
    {"generators", "list generators"},
    {"pools", "pool list"},
    {"tokens", "token list"},
    {"token delete", "token revoke"},
    {"token add", "token create"},
    {"pool add", "pool create"},
};

suggestion suggest_command(const cli_group *groups, const char *first, const char *second)
{
    nearest n = {.distance = FAR};
    char both[2 * MAX_WORD];
    snprintf(both, sizeof both, "%s %s", first, second ? second : "");
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (!strcmp(synonyms[i][0], second && strchr(synonyms[i][0], ' ') ? both : first))
            consider(&n, synonyms[i][1], 0);
    bool is_family = false;
    FOR_EACH_COMMAND (command, groups)
        is_family |= name_starts_with(command->name, first);
    FOR_EACH_COMMAND (command, groups) {
        const char *name = command->name, *last = strchr(name, ' ');
        char family[MAX_WORD];
        snprintf(family, sizeof family, "%.*s", (int)strcspn(name, " "), name);
        if (last && second)
            consider(&n, name, distance(first, family) + distance(second, last + 1));
        if (is_family)
            continue;
        consider(&n, name, last ? edit_distance(first, name) > 2 ? FAR : 1 : distance(first, name));
        if (last) /* one half of it */
            consider(&n, name, MIN(2 * distance(first, last + 1), distance(first, family) + 1));
    }
    return phrase(&n, "");
}

suggestion suggest_option(const cli_command *command, const char *typed)
{
    const cli_option *options[CLI_MAX_OPTIONS];
    size_t count = options_of(command, options);
    nearest n = {.distance = FAR};
    char word[MAX_WORD];
    typed += strspn(typed, "-");
    snprintf(word, sizeof word, "%.*s", (int)strcspn(typed, "="), typed);
    if (!strcmp(word, "token") && command->shared & CLI_CONNECTS)
        return (suggestion){": put the token in SEEDWELL_TOKEN, where other users cannot see it"};
    for (size_t i = 0; i < count && *word; i++) {
        const char *name = options[i]->name;
        bool is_start = !strncmp(word, name, strlen(word));
        consider(&n, name, is_start ? 0 : word[1] ? distance(word, name) : FAR);
    }
    return phrase(&n, "--");
}

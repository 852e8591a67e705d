#include "api/seedfiles/seed_heading.h"

#include <string.h>
#include <strings.h>

typedef struct word {
    const char *start;
    size_t size;
} word;

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* The next run of letters. A capital after a small letter starts another, as in numSeeds. */
static bool next_word(word *w)
{
    const char *at = w->start + w->size;
    while (*at && !is_lower(*at) && !is_upper(*at))
        at++;
    w->start = at;
    while (is_upper(*at))
        at++;
    while (is_lower(*at))
        at++;
    w->size = (size_t)(at - w->start);
    return w->size;
}

/* `list` has a space between two words. */
static bool is_among(word w, const char *list)
{
    for (size_t size; (size = strcspn(list, " ")); list += size + !!list[size])
        if (size == w.size && !strncasecmp(w.start, list, size))
            return true;
    return false;
}

static bool has_word(const char *text, const char *list)
{
    for (word w = {text, 0}; next_word(&w);)
        if (is_among(w, list))
            return true;
    return false;
}

heading_fit seed_heading_fit(const char *heading)
{
    heading += strspn(heading, "# ");
    if (!strcasecmp(heading, "seed") || !strcasecmp(heading, "seeds"))
        return FIT_EXACT;
    const char *last = NULL;
    for (const char *at = heading; (at = strcasestr(at, "seed")); at++)
        last = at;
    if (!last)
        return has_word(heading, "rng prng randomstate") ||
                       (has_word(heading, "random rand") && has_word(heading, "state"))
                   ? FIT_RIVAL
                   : FIT_NONE;
    bool is_plural = last[4] == 's' || last[4] == 'S';
    if (has_word(heading, "n num count id idx index nseed nseeds numseeds seedid seedindex") ||
        (is_plural && has_word(heading, "number total max")))
        return FIT_COUNT;
    if (seed_heading_has_value(heading) ||
        (*heading >= '0' && *heading <= '9' && strchr(heading, ' ')))
        return FIT_NONE;
    word after = {last + 4 + is_plural, 0};
    bool goes_on = next_word(&after) || strchr(last, '#');
    return goes_on && !is_among(after, "list value values used") ? FIT_WEAK : FIT_STRONG;
}

bool seed_heading_is_counter(const char *heading)
{
    word w = {heading, strlen(heading)};
    return has_word(heading, "n num count id idx index") ||
           is_among(w, "i run runs trial replicate rank row item number size version total start "
                       "stop end step first last from to min max low high");
}

bool seed_heading_has_value(const char *text)
{
    for (const char *at = text; (at = strcasestr(at, "seed")); at++) {
        const char *mark = at + 4 + strspn(at + 4, " ");
        if ((*mark == '=' || *mark == ':') &&
            strspn(mark + 1 + strspn(mark + 1, " "), "0123456789"))
            return true;
    }
    return false;
}

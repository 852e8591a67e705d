#include "generator/model/subject.h"

#include <stdlib.h>

void subject_set_text(char *to, size_t capacity, const char *from)
{
    size_t size = from ? strnlen(from, capacity - 1) : 0;
    if (size)
        memmove(to, from, size);
    to[size] = '\0';
}

void subject_init(subject *s, subject_kind kind, const char *name, const char *device)
{
    memset(s, 0, sizeof *s);
    s->kind = kind;
    subject_set_text(s->name, sizeof s->name, name);
    subject_set_text(s->device, sizeof s->device, device);
}

bool subject_copy(subject *to, const subject *from)
{
    generator_state *states = NULL;
    if (from->state_count) {
        if (!(states = malloc(from->state_count * sizeof *states)))
            return false;
        memcpy(states, from->states, from->state_count * sizeof *states);
    }
    *to = *from;
    to->states = states;
    return true;
}

void subject_release(subject *s)
{
    free(s->states);
    s->states = NULL;
    s->state_count = 0;
}

static unsigned level_of(uint64_t sequence)
{
    return (unsigned)__builtin_ctzll(sequence | UINT64_C(1) << 3 * (LINK_LEVELS - 1)) / 3;
}

uint64_t subject_stride(uint64_t sequence)
{
    return UINT64_C(1) << 3 * level_of(sequence);
}

void subject_stamp(const subject *s, record *r)
{
    RECORD_SET(r, sequence, s->records);
    if (!s->records)
        return;
    RECORD_SET(r, previous, s->links[0]);
    if (level_of(s->records))
        RECORD_SET(r, skip, s->links[level_of(s->records)]);
}

const char *subject_check_links(const subject *s, const record *r)
{
    if (r->sequence != s->records)
        return "is not its subject's next record";
    bool makes = record_is(r, TRAIT_MAKES);
    if (!s->records)
        return makes ? NULL : "comes before its subject was made";
    if (makes && r->kind != RECORD_ORIGIN && !(r->kind == RECORD_TOKEN && s->retired))
        return "makes its subject a second time";
    unsigned level = level_of(s->records);
    if (r->record <= s->links[0] || r->previous != s->links[0] ||
        (level && r->skip != s->links[level]))
        return "does not link to its subject's earlier records";
    return NULL;
}

void subject_advance(subject *s, const record *r)
{
    if (!s->records)
        s->id = r->record;
    if (!s->records || record_is(r, TRAIT_UNSEALS))
        s->restore = r->restore;
    for (unsigned level = 0; level <= level_of(s->records); level++)
        s->links[level] = r->record;
    s->records++;
}

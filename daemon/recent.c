#include "recent.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    SLOTS = 1 << 17
};

typedef struct kept {
    uint32_t version, answer_bytes;
    char text[]; /* the name, the device and the answer, with a NUL after the first two */
} kept;

struct recent {
    _Atomic uint32_t versions[SLOTS];
    kept *answers[SLOTS];
};

recent *recent_new(void)
{
    return calloc(1, sizeof(recent));
}

void recent_free(recent *r)
{
    for (size_t i = 0; r && i < SLOTS; i++)
        free(r->answers[i]);
    free(r);
}

static size_t slot_of(const char *name, const char *device)
{
    return XXH3_64bits_withSeed(device, strlen(device), XXH3_64bits(name, strlen(name))) % SLOTS;
}

void recent_invalidate(recent *r, const char *name, const char *device)
{
    r->versions[slot_of(name, device)]++;
}

uint32_t recent_version(recent *r, const char *name, const char *device)
{
    return r->versions[slot_of(name, device)];
}

void recent_keep(recent *r, const char *name, const char *device, uint32_t version, span answer)
{
    kept **slot = &r->answers[slot_of(name, device)];
    free(*slot);
    *slot = malloc(sizeof(kept) + strlen(name) + strlen(device) + 2 + answer.size);
    if (!*slot)
        return;
    (*slot)->version = version;
    (*slot)->answer_bytes = (uint32_t)answer.size;
    memcpy(stpcpy(stpcpy((*slot)->text, name) + 1, device) + 1, answer.data, answer.size);
}

bool recent_find(recent *r, const char *name, const char *device, span *answer)
{
    size_t slot = slot_of(name, device);
    const kept *k = r->answers[slot];
    if (!k || k->version != r->versions[slot] || strcmp(k->text, name) != 0)
        return false;
    const char *kept_device = k->text + strlen(name) + 1;
    if (strcmp(kept_device, device) != 0)
        return false;
    *answer = (span){(const uint8_t *)kept_device + strlen(device) + 1, k->answer_bytes};
    return true;
}

#include "daemon/service/tokens.h"

#include "generator/model/indexes.h"
#include "generator/rules/rules.h"

#include <stdlib.h>

typedef struct token {
    hash256 sha256;
    caller who;
} token;

/* The time that this takes tells only about hashes, from which no secret follows. */
static int compare_hashes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(hash256));
}

bool tokens_find_record(state_access *sa, const hash256 *sha256, record *out)
{
    span hash = {sha256->bytes, sizeof *sha256};
    return indexes_lookup(sa, INDEX_TOKEN, 0, indexes_token_position(hash), out);
}

void tokens_read(ledger *l, buffer *list)
{
    enum {
        PAGE = 64
    };
    listed_subject page[PAGE];
    subject after = {0};
    uint64_t restores = rules_restores(ledger_access(l), SUBJECT_TOKEN);
    for (size_t count; (count = ledger_list(l, SUBJECT_TOKEN, "", &after, page, PAGE));) {
        for (size_t i = 0; i < count; i++) {
            const subject *s = &page[i].subject;
            if (s->retired || rules_is_sealed(s, restores))
                continue;
            token valid = {s->token.sha256, {.rights = (rights)s->token.rights}};
            memcpy(valid.who.name, s->name, sizeof s->name);
            memcpy(valid.who.prefix, s->token.prefix, sizeof s->token.prefix);
            record made;
            if (s->records > 1 && tokens_find_record(ledger_access(l), &valid.sha256, &made) &&
                made.record != s->id)
                valid.who.record = made.record;
            buffer_add(list, &valid, sizeof valid);
        }
        after = page[count - 1].subject;
    }
    store_check_memory(ledger_store(l), !list->failed);
    if (list->size)
        qsort(list->data, list->size / sizeof(token), sizeof(token), compare_hashes);
}

void tokens_publish(tokens *t, buffer *list)
{
    pthread_mutex_lock(&t->lock);
    buffer_free(&t->sorted);
    t->sorted = *list;
    pthread_mutex_unlock(&t->lock);
    *list = (buffer){0};
}

bool tokens_find(tokens *t, const hash256 *sha256, caller *out)
{
    pthread_mutex_lock(&t->lock);
    size_t count = t->sorted.size / sizeof(token);
    const token *found =
        count ? bsearch(sha256, t->sorted.data, count, sizeof(token), compare_hashes) : NULL;
    if (found && out)
        *out = found->who;
    pthread_mutex_unlock(&t->lock);
    return found;
}

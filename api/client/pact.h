/* A choice that is made once for a process and all its forks: a word in memory that they share. */
#ifndef SW_PACT_H
#define SW_PACT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct pact {
    struct pact_page *page;
    _Atomic uint64_t *word; /* 0 until someone chooses */
} pact;

/* False if memory ran out. Both are thread-safe. */
bool pact_open(pact *out);
void pact_close(const pact *p);

/* Makes `choice` the pact's, unless there is one already, and returns the one that stands. */
static inline uint64_t pact_choose(const pact *p, uint64_t choice)
{
    uint64_t standing = 0;
    return atomic_compare_exchange_strong(p->word, &standing, choice) ? choice : standing;
}

#endif

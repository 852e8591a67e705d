/* Faults on request. FAIL_<KIND>=N fails the Nth call of that kind, and FAIL_SPAN=M makes that M
 * calls in a row. Each says so on standard error, so that a test knows that it was reached. */
#ifndef SW_FAULTY_H
#define SW_FAULTY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 0) : otherwise;
}

static inline bool is_due(const char *name, _Atomic long *calls)
{
    long first = setting(name, 0), call = first ? ++*calls : 0;
    bool due = first && call >= first && call < first + setting("FAIL_SPAN", 1);
    if (due)
        fprintf(stderr, "injected %s\n", name);
    return due;
}

#endif

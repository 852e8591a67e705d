/* Recent answers to reads of a generator, so that the HTTP thread can repeat them by itself.
 *
 * Each generator maps to a slot with a version. The writer raises the version before it commits any
 * record of the generator, and an answer is good only while the version is the one under which the
 * writer made it. */
#ifndef SW_RECENT_H
#define SW_RECENT_H

#include "buffer.h"

typedef struct recent recent;

recent *recent_new(void);
void recent_free(recent *r);

/* For the writer. */
void recent_invalidate(recent *r, const char *name, const char *device);
uint32_t recent_version(recent *r, const char *name, const char *device);

/* For the HTTP thread. What it finds is valid until it next keeps something. */
void recent_keep(recent *r, const char *name, const char *device, uint32_t version, span answer);
bool recent_find(recent *r, const char *name, const char *device, span *answer);

#endif

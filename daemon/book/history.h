/* A generator's past, from its milestones and the records near them. Failures become the store's
 * fault. */
#ifndef SW_HISTORY_H
#define SW_HISTORY_H

#include "chain.h"

/* A state's seed, offset, draws and engine just after record `number`. False if it was not there.
 */
bool history_state(chain *c, const subject *generator, uint64_t state_index, uint64_t number,
                   generator_state *out);

/* The grant that took `offset` from a state after record `since` had set it, if any. */
bool history_grant(chain *c, const subject *generator, uint64_t state_index, uint64_t since,
                   uint64_t offset, uint64_t *number);

#endif

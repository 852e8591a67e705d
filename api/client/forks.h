/* Noticing forks, and keeping them out of code that a child could not finish. */
#ifndef SW_FORKS_H
#define SW_FORKS_H

#include <stdint.h>

/* Higher in a child than in its parent, and never 0. An object that notes it can tell, with one
 * load, whether it was inherited. */
extern uint32_t forks_generation;

/* A fork waits while any thread is between these, so that the child inherits no held lock of
 * libcurl, OpenSSL or the loader. Do not nest them, or wait for the network in between. */
void forks_hold(void);
void forks_release(void);

#endif

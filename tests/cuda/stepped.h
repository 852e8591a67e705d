/* A CUDA device that the host steps through, one thread at a time.
 *
 * A program that links the target sw_stepped_device gets it in place of the real one, as cuda:0
 * and cuda:1. Launches run the kernels' own bodies, each stream is a host thread, and memory starts
 * as garbage. It is no model of nvcc, of the hardware's arithmetic or of time.
 *
 * Misuse that a real device may forgive aborts here: a misaligned access, a copy that leaves its
 * allocation, or freeing what was not allocated. */
#ifndef SW_STEPPED_H
#define SW_STEPPED_H

#include "kernels/cuda/device.h"

enum {
    STEPPED_DEVICES = 2
};

/* Allocations, streams, events and graphs that have not been freed. */
int stepped_live_count(void);

/* Lets `calls` more calls locate, allocate or queue, and fails the next, once. -1 cancels it. */
void stepped_fail_after(int calls);

/* Whether the failure that stepped_fail_after set up is still to come. */
bool stepped_failure_is_pending(void);

/* While set, the devices act as after a kernel's fault: queued work is skipped, host functions
 * too, and stream_finish fails. */
void stepped_set_faulted(bool faulted);

/* While set, streams start no more work: a call that returns meanwhile is asynchronous. */
void stepped_set_paused(bool paused);

/* Makes an allocation pass for managed memory. */
void stepped_make_shared(void *memory);

#endif

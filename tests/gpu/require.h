/* For the programs that call CUDA's libraries themselves. */
#ifndef SW_GPU_REQUIRE_H
#define SW_GPU_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

static inline void require(int status, const char *what)
{
    if (status) {
        fprintf(stderr, "%s failed with status %d\n", what, status);
        exit(1);
    }
}
#define REQUIRE(call) require((int)(call), #call)

#endif

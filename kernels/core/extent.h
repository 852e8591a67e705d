/* The addresses that a tensor lies between. */
#ifndef SW_KERNELS_CORE_EXTENT_H
#define SW_KERNELS_CORE_EXTENT_H

#include <seedwell/tensor.h>

typedef struct extent {
    uintptr_t begin, end;
} extent;

/* False if the data is NULL or the strides leave the address space. The tensor is not empty. */
bool extent_of(const sw_tensor *tensor, extent *out);

#endif

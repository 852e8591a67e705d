#include "core/kernel.h"

const op_family native_ops = {NULL, 0};

#include "kernels/cpu/lanes.h"

#include "kernels/ops/order/key.h"
#include "kernels/ops/order/keys.h"

void ISA_NAME(keys_make)(uint64_t *fields, const double *weights, size_t count)
{
    for (size_t n = 0; n * SW_LANES64 < count; n++) {
        sw_lane_f64 weight = sw_lane_from_bits64(sw_lane_load64(weights, n));
        sw_lane_store64(fields, n, key_of(sw_lane_load64(fields, n), weight));
    }
}

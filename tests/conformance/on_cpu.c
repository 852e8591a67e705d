#include "driver.h"

sw_status driver_run(const sw_call *call, sw_error *error)
{
    return sw_call_run(call, error);
}

#include "entropy.h"

#include "fail.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

sw_status entropy_hex(char *out, size_t size, sw_error *error)
{
    if (getentropy(out, size - 1))
        return sw_fail(error, SW_IO, "the system gives no random bytes: %s", strerror(errno));
    for (size_t i = 0; i < size - 1; i++)
        out[i] = "0123456789abcdef"[out[i] & 15];
    out[size - 1] = 0;
    return SW_OK;
}

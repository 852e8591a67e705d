#include <seedwell/client.h>

const char *sw_version(void)
{
    return SW_VERSION;
}

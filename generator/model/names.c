#include "generator/model/names.h"

#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <string.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

static bool is_alphanumeric(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

sw_status names_check_name(const char *what, const char *name, sw_error *error)
{
    size_t size = 0;
    while (is_alphanumeric(name[size]) || (size && name[size] && strchr("._:@+=-", name[size])))
        size++;
    if (size > NAME_BYTES)
        return sw_fail(error, SW_INVALID, "%s is longer than %d bytes", what, NAME_BYTES);
    if (!size || name[size])
        return sw_fail(error, SW_INVALID,
                       "%s '%.128s' must start with a letter or digit, and hold only those and "
                       ". _ : @ + = -",
                       what, name);
    return SW_OK;
}

sw_status names_check_device(const char *device, sw_error *error)
{
    if (strcmp(device, "cpu") == 0)
        return SW_OK;
    /* One spelling for each device: cpu:0 or cuda:01 would be a second generator on the same one.
     */
    size_t type = strspn(device, LOWER DIGITS "_");
    if (strspn(device, LOWER) && device[type] == ':' && !names_has_prefix(device, "cpu:")) {
        const char *index = device + type + 1;
        size_t digits = strspn(index, DIGITS);
        if (digits && !index[digits] && (digits == 1 || *index != '0') &&
            strlen(device) <= DEVICE_BYTES)
            return SW_OK;
    }
    return sw_fail(error, SW_INVALID,
                   "device '%.64s' must be cpu, or TYPE:N in lower case such as cuda:0", device);
}

sw_status names_check_short_text(const char *what, const char *line, sw_error *error)
{
    size_t size = strlen(line);
    if ((!size || *line == ' ') && size == strspn(line, " "))
        return sw_fail(error, SW_INVALID, "%s is blank", what);
    if (size > SHORT_TEXT_BYTES)
        return sw_fail(error, SW_INVALID, "%s is longer than %d bytes", what, SHORT_TEXT_BYTES);
    uint8_t is_unusual = 0;
    for (size_t i = 0; i < size; i++)
        is_unusual |= (uint8_t)(line[i] - ' ') > '~' - ' ';
    if (!is_unusual)
        return SW_OK;
    if (text_utf8_prefix(line, size) < size)
        return sw_fail(error, SW_INVALID, "%s is not UTF-8", what);
    for (const unsigned char *at = (const unsigned char *)line; *at; at++)
        if (*at < 0x20 || *at == 0x7F || (*at == 0xC2 && at[1] < 0xA0))
            return sw_fail(error, SW_INVALID, "%s holds a control character", what);
    return SW_OK;
}

bool names_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool names_has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Reading an object's optional members. The object may be NULL, or of another type. */
#ifndef SW_API_WIRE_JSON_MEMBERS_H
#define SW_API_WIRE_JSON_MEMBERS_H

#include <jansson.h>
#include <stdint.h>

/* "" if the member is no string. */
static inline const char *member_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

/* 0 if the member is no integer. */
static inline uint64_t member_integer(const json_t *object, const char *name)
{
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

#endif

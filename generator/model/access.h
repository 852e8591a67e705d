/* Who may do and see what. */
#ifndef SW_GENERATOR_MODEL_ACCESS_H
#define SW_GENERATOR_MODEL_ACCESS_H

#include "generator/model/names.h"
#include "generator/model/record.h"

/* Each includes those before it. */
typedef enum rights {
    RIGHTS_READ,
    RIGHTS_DRAW,
    RIGHTS_ADMIN,
    RIGHTS_COUNT
} rights;

extern const char *const rights_names[RIGHTS_COUNT];

/* RIGHTS_COUNT if there is no such name. */
rights rights_from_name(const char *name);

typedef struct caller {
    char name[NAME_BYTES + 1];
    char prefix[NAME_BYTES + 1]; /* the names that it may touch start with this word; "" for all */
    rights rights;
    uint64_t record; /* that made the token, if a revoked one had its name before; else 0 */
} caller;

/* An admin with no prefix. */
bool access_is_root(const caller *who);

/* Whether the caller may read a subject and its records. The answer depends on the name alone, so
 * a refusal does not tell whether the subject exists. */
bool access_can_read(const caller *who, subject_kind kind, const char *name);
sw_status access_check_read(const caller *who, subject_kind kind, const char *name,
                            sw_error *error);

#endif

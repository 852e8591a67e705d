/* What may name a generator, pool, plan, token or device, and what may be a key or a reason. */
#ifndef SW_GENERATOR_MODEL_NAMES_H
#define SW_GENERATOR_MODEL_NAMES_H

#include <seedwell/status.h>

#include <stdbool.h>
#include <stddef.h>

/* The longest of each, in bytes. */
enum {
    NAME_BYTES = 128,
    DEVICE_BYTES = 31,
    SHORT_TEXT_BYTES = 200 /* a key, a reason, an address or a digest */
};

/* The name of each device's default generator, and of the pool that all callers share. */
#define DEFAULT_NAME "default"
/* The name of the one subject of kind SUBJECT_LEDGER. */
#define LEDGER_NAME "ledger"

/* Each says in `error` what is wrong with the text, calling it `what`. */
sw_status names_check_name(const char *what, const char *name, sw_error *error);
sw_status names_check_device(const char *device, sw_error *error);
sw_status names_check_short_text(const char *what, const char *line, sw_error *error);

/* Either may be NULL. */
bool names_equal(const char *a, const char *b);

bool names_has_prefix(const char *name, const char *prefix);

#endif

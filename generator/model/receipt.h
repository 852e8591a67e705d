/* What makes a receipt suspect. The daemon flags by these rules, and an audit checks them again. */
#ifndef SW_GENERATOR_MODEL_RECEIPT_H
#define SW_GENERATOR_MODEL_RECEIPT_H

#include "generator/model/record.h"

#define FLAG_OUTSIDE_GRANT "outside-grant"
#define FLAG_CONTRADICTS "contradicts"

enum {
    COMMAND_BYTES = 32,
    OUTPUT_DIGITS = 64,
    OUTPUTS_BYTES = 256 << 10
};

/* The path in one of a receipt's `outputs`, which starts with OUTPUT_DIGITS lower-case hexadecimal
 * digits and two spaces. NULL if it has another form. */
const char *receipt_output_path(const char *output);

/* Whether `source`, a grant or a plan's run, handed out all that the receipt speaks of. On an
 * engine grant, a receipt's offset and increment count draws. */
bool receipt_is_within(const record *receipt, const record *source);

typedef struct run_times {
    uint64_t started_us, ended_us;
} run_times;

/* From the receipt's detail, since receipts are often synced long after their runs. A time that the
 * detail lacks is that of the record, which is 0 until it is in a ledger. */
run_times receipt_times(const record *receipt);

#endif

/* Seeds as programs print them and scripts assign them, gathered into a document. Each reader
 * leaves `syntax` NULL if the text is not of its kind. Call document_free whatever the result. */
#ifndef SW_API_SEEDFILES_PRINTED_H
#define SW_API_SEEDFILES_PRINTED_H

#include "api/seedfiles/document.h"
#include "api/seedfiles/input.h"

/* R's vectors: "[1] 4711 90210". */
sw_status printed_read_vectors(span text, document *out, sw_error *error);

/* Nothing but lists in brackets, as Python and NumPy print them, and titles. */
sw_status printed_read_lists(span text, document *out, sw_error *error);

/* Scripts and logs: "SEEDS = [1, 2]", "seed=1", "Using seed 1". Its kind is text with a value for
 * a key that says "seed", or that was chosen. */
sw_status printed_read_labels(span text, const column_choice *choice, document *out,
                              sw_error *error);

#endif

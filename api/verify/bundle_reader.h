/* The records of an open bundle. */
#ifndef SW_API_VERIFY_BUNDLE_READER_H
#define SW_API_VERIFY_BUNDLE_READER_H

#include "generator/model/record.h"

#include <seedwell/bundle.h>

/* The record lasts only for the call. Any status but SW_OK ends the visit. */
typedef sw_status bundle_visitor(void *user, const record *r, sw_error *error);

/* Reads the file again, and shows each record, oldest first. If the file has changed since it was
 * opened, this gives SW_CORRUPT. */
sw_status bundle_visit(sw_bundle *b, bundle_visitor *visit, void *user, sw_error *error);

#endif

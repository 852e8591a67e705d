/* One pass over a bundle, which proves its records against its checkpoint and audits them. */
#ifndef SW_API_VERIFY_SCAN_H
#define SW_API_VERIFY_SCAN_H

#include "api/verify/bundle_file.h"
#include "api/verify/bundle_hash.h"
#include "api/verify/bundle_reader.h"

#include "generator/audit/audit.h"
#include "generator/model/scope.h"

typedef struct scan {
    bundle bundle;
    audit audit; /* its context is the scan; set its `replay` if wanted */
    const sw_verify_options *options;
    bool wants_sha256;
    bundle_hash hashing;
    sw_error failure; /* a callback's, which ends the scan */
    public_key key;   /* if the options have one */
    hash256 sha256;   /* of the file, if that is wanted */
    record export;    /* its numbers, once the bundle is known to be intact */
    scope scope;      /* likewise */
} scan;

struct sw_bundle {
    scan scan;
    sw_verify_options options;
    buffer plan_names;
};

/* Leaves the verdicts in `s->audit.report`. Needs scan_release whether or not it succeeds. */
sw_status scan_run(scan *s, const char *path, sw_error *error);
void scan_release(scan *s);

/* These three are for a scan that found no damage. The first appends such as "plan 'sweep'". */
void scan_describe_scope(const scan *s, buffer *out);
sw_status scan_plan(const audited_subject *plan, sw_plan **out, sw_error *error);
sw_status scan_again(scan *s, bundle_visitor *visit, void *user, sw_error *error);

/* SW_CORRUPT if the scan found a fault under any check up to `last`. */
sw_status scan_refuse_faults(const scan *s, const char *path, check last, sw_error *error);

/* bundle_open, and then SW_CORRUPT unless the records are complete and hash to the checkpoint. That
 * takes a pass over the file. `meter` may be NULL. */
sw_status scan_open_intact(const char *path, const sw_meter *meter, bundle *out, sw_error *error);

#endif

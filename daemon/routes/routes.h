/* The routes, which api/openapi.json describes. Each `route_` function is a route's start. */
#ifndef SW_DAEMON_ROUTES_ROUTES_H
#define SW_DAEMON_ROUTES_ROUTES_H

#include "daemon/routes/request.h"

extern const route routes[];
extern const size_t route_count;

/* Sets the request's route and what its path holds. With SW_BAD_METHOD, `allowed` is the value for
 * an Allow header. */
sw_status routes_match(request *r, const char *method, const char *path, char allowed[32]);

/* Decodes %XX in place. False if that gives a NUL. */
bool routes_unescape(char *text);

/* Checks the path's names and the query, once the caller is known, and starts the route. */
sw_status routes_start(request *r);

typedef sw_status route_start(request *r);
route_start route_mutation, route_batch, route_claim;                            /* mutations.c */
route_start route_generator, route_state;                                        /* generators.c */
route_start route_pool, route_list;                                              /* subjects.c */
route_start route_plan, route_item, route_named_item;                            /* plans.c */
route_start route_progress;                                                      /* progress.c */
route_start route_items, route_withdrawn_runs;                                   /* items.c */
route_start route_campaigns;                                                     /* campaigns.c */
route_start route_records, route_record;                                         /* records.c */
route_start route_checkpoint, route_witness, route_inclusion, route_consistency; /* proofs.c */
route_start route_export, route_export_page;                                     /* exports.c */
route_start route_whois;                                                         /* whois.c */
route_start route_whoami;                                                        /* whoami.c */
route_start route_health, route_metrics, route_openapi, route_page;              /* status.c */

/* Parses and authorizes the request's one mutation, into operations[0]. */
sw_status mutation_parse(request *r);
/* The step that carries out the request's operations and answers. */
writer_step mutation_apply;

/* Adds what a subject is now to the object that is open in `out`. */
void subject_write(buffer *out, ledger *l, const subject *s);
/* Each answers with the subject in the path. The first leaves the object open for `step`, and gives
 * the request a copy of the subject. */
sw_status subject_then_worker(request *r, ledger *l, worker_step *step);
writer_step subject_answer;

/* Visits the entries of one kind of the request's plan in order, until the visitor says to stop. */
typedef bool entry_visitor(request *r, worker *w, const index_entry *entry, void *context);
void plans_scan(request *r, worker *w, index_kind kind, entry_visitor *visit, void *context);

/* Has a worker add the plan's counts to the object that is open in the answer. */
void progress_add_later(request *r, const subject *plan);

/* Has workers add the metrics of plans to the answer. */
sw_status campaigns_add_metrics(request *r);

/* Keeps the subject of the request's scope in the request, if the scope has one. */
sw_status records_copy_scope(request *r, ledger *l);

/* Keeps the ledger's subject in the request and goes on to a worker, where these work. */
sw_status proofs_then_worker(request *r, ledger *l, worker_step *step);
/* Adds the signed checkpoint of the first `size` records, and its key, to the open object. */
sw_status proofs_write_checkpoint(request *r, worker *w, uint64_t size);

#endif

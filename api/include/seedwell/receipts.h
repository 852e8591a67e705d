/* Receipts: what a task did with a plan's item or a grant. A task leaves them in a folder, which
 * any number of tasks on any number of machines may share, and they are synced later. */
#ifndef SEEDWELL_RECEIPTS_H
#define SEEDWELL_RECEIPTS_H

#include <seedwell/client.h>
#include <seedwell/plan.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct sw_receipt {
    const char *plan; /* with `item`; or NULL, and then `generator` and `grant` say whose */
    uint64_t item;
    const char *generator;
    uint64_t grant; /* the grant's record */
    uint64_t seed;

    const char *address; /* names a draw; if NULL, the receipt is for a task that has ended */
    uint64_t offset, increment;
    const char *digest;
    uint8_t exit_status;

    const char *detail; /* JSON, or NULL */
} sw_receipt;

/* Makes the folder if it is missing, and checks that receipts can be left in it. */
SW_API sw_status sw_receipts_prepare(const char *folder, sw_error *error);

/* Writes a new file for each 16 MiB of them, whole or not at all. Thread-safe. */
SW_API sw_status sw_receipts_write(const char *folder, const sw_receipt *receipts, size_t count,
                                   sw_error *error);

/* Sends receipts straight to the daemon. Sending or syncing one again adds no record. */
SW_API sw_status sw_receipts_send(sw_client *client, const sw_receipt *receipts, size_t count,
                                  sw_error *error);

typedef struct sw_sync_counts {
    uint64_t files, receipts; /* that the daemon now has */
    uint64_t flagged;         /* receipts outside their grant, or that contradict another */
    uint64_t refused;         /* files that are damaged, or that the daemon would not take */
} sw_sync_counts;

/* Sends the folder's files and marks them as synced. Those marked before are sent too with `again`,
 * or if the ledger has been restored or forked and so may have lost them.
 * A refused file stays as it is and holds up no other: the call goes on, fills `out` all the same,
 * and then fails with the first such file's name and fault. A file with a receipt outside its grant
 * may be another daemon's, so it is sent but not marked. Marked files are packed into a few. */
SW_API sw_status sw_receipts_sync(sw_client *client, const char *folder, bool again,
                                  sw_sync_counts *out, sw_error *error);

/* One seed of a task that `seedwell exec` or sw_task_start began, and that has left no receipt. */
typedef struct sw_running {
    const char *plan;
    uint64_t item, seed;
    const char *host;
    const char *job; /* Slurm's, or "" */
    uint64_t process;
    uint64_t started_us; /* since 1970, by the host's clock */
    /* False if it was killed outright. For another host, that is known after two minutes. */
    bool is_alive;
} sw_running;

typedef sw_status sw_running_visitor(void *user, const sw_running *task, sw_error *error);

/* Never waits. A task leaves its receipt before it ceases to be listed, so call this before reading
 * receipts. A folder that does not exist has no tasks. */
SW_API sw_status sw_receipts_running(const char *folder, sw_running_visitor *visit, void *user,
                                     sw_error *error);

/* Keeps two tasks that share a receipts folder from running on one seed. It is for an item that was
 * inferred, as by sw_item_detect. A thread renews it, and it ends with its process. */
typedef struct sw_lease sw_lease;

/* SW_CONFLICT if another run has the seed, or if another step of this Slurm job has succeeded on
 * it. SW_IO if the folder cannot be used. After a run on another host was killed, this waits up to
 * 35 s to be sure of that. */
SW_API sw_status sw_lease_take(const char *folder, const sw_item *item, sw_lease **out,
                               sw_error *error);

/* Accepts NULL. */
SW_API void sw_lease_release(sw_lease *lease, bool succeeded);

#endif

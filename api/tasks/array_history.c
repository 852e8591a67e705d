/* One hidden file in the receipts folder, for each plan and choice of seeds, has a slot for each
 * array index. A task writes only its own. Should a shared file system lose a write, a repeat goes
 * unnoticed for that item, and nothing else is lost. */
#include "api/tasks/array_history.h"

#include "api/client/net/settings.h"
#include "api/launchers/launchers.h"
#include "api/tasks/seed_names.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "generator/proofs/sha256.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct slot {
    uint64_t seeds, job;
} slot;

static slot own_slot(const sw_item_seeds *item)
{
    slot s = {.job = launchers_leading_number("SLURM_ARRAY_JOB_ID")};
    for (size_t i = 0; i < item->count; i++)
        s.seeds += item->each[i].seed;
    return s;
}

static bool is_first_batch(const sw_item_seeds *item, uint64_t last_item)
{
    return own_slot(item).job && settings_variable("SLURM_ARRAY_TASK_MAX") &&
           launchers_leading_number("SLURM_ARRAY_TASK_MIN") <= 1 &&
           launchers_leading_number("SLURM_ARRAY_TASK_MAX") < last_item &&
           launchers_leading_number("SLURM_ARRAY_TASK_ID") == item->number;
}

static int open_history(const char *folder, const sw_item_seeds *item, int flags)
{
    seed_names names = seed_names_of(item);
    const char *plan = item->each->plan;
    hash256 hash = sha256_of(plan, strlen(plan) + 1, names.text, strlen(names.text));
    char tag[17] = "", *path;
    text_from_bytes(tag, hash.bytes, sizeof tag / 2);
    if (asprintf(&path, "%s/.array-%s", folder, tag) < 0)
        return -1;
    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0666);
    free(path);
    return fd;
}

sw_status array_history_check(const char *folder, const sw_item_seeds *item, uint64_t last_item,
                              sw_error *error)
{
    if (settings_variable(LAUNCHERS_OFFSET) || !is_first_batch(item, last_item))
        return SW_OK;
    int fd = open_history(folder, item, O_RDONLY);
    if (fd < 0)
        return SW_OK;
    slot own = own_slot(item), earlier;
    bool is_repeat = pread(fd, &earlier, sizeof earlier, (off_t)(item->number * sizeof earlier)) ==
                         sizeof earlier &&
                     earlier.seeds == own.seeds && earlier.job != own.job;
    close(fd);
    return is_repeat ? sw_fail(error, SW_CONFLICT,
                               "item %" PRIu64 " has succeeded in the array %" PRIu64
                               ", and would repeat its seed. If this array is for later items, "
                               "give --offset N or set " LAUNCHERS_OFFSET
                               "; an offset of 0 runs these items again",
                               item->number, earlier.job)
                     : SW_OK;
}

void array_history_add_success(const char *folder, const sw_item_seeds *item, uint64_t last_item)
{
    int fd = is_first_batch(item, last_item) ? open_history(folder, item, O_WRONLY | O_CREAT) : -1;
    if (fd < 0)
        return;
    slot own = own_slot(item);
    (void)!pwrite(fd, &own, sizeof own, (off_t)(item->number * sizeof own));
    close(fd);
}

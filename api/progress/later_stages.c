#include "api/progress/later_stages.h"

#include "api/receipts/known_folders.h"
#include "api/receipts/receipts.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"

#include <dirent.h>
#include <stdlib.h>

typedef struct search {
    const sw_plan *plan;
    uint64_t item;
    size_t rerolled; /* a seed index */
    const char *folder;
} search;

/* The name of the later stage that has this seed, or NULL. */
static const char *stage_with(const search *s, uint64_t seed)
{
    const char *name;
    sw_item stage;
    for (size_t i = s->rerolled + 1; (name = sw_plan_seed_name(s->plan, i)); i++)
        if (!sw_plan_named_item(s->plan, s->item, name, &stage, NULL) && stage.seed == seed)
            break;
    return name;
}

static sw_status check_task(void *user, const sw_running *task, sw_error *error)
{
    const char *stage = task->is_alive ? stage_with(user, task->seed) : NULL;
    return stage ? sw_fail(error, SW_CONFLICT,
                           "the item's later stage '%s' is running on %s: let it end or stop it "
                           "first, or reroll all the item's seeds",
                           stage, task->host)
                 : SW_OK;
}

static sw_status check_receipt(void *user, const record *r, sw_error *error)
{
    const search *s = user;
    const char *stage =
        RECORD_HAS(r, exit_status) && !r->exit_status ? stage_with(s, r->seed) : NULL;
    return stage ? sw_fail(error, SW_CONFLICT,
                           "the item's later stage '%s' has a receipt that is not uploaded: first "
                           "run 'seedwell sync %s', or reroll all the item's seeds",
                           stage, s->folder)
                 : SW_OK;
}

/* A task writes its receipt before it stops counting as running. */
static sw_status check_folder(void *user, const char *folder, sw_error *error)
{
    search *s = user;
    s->folder = folder;
    RETURN_IF_ERROR(sw_receipts_running(folder, check_task, s, error));
    receipts_listing files = {0};
    sw_status status = receipts_list(folder, false, &files, error);
    for (size_t i = 0; !status && i < files.count; i++) {
        char *path = path_join(folder, files.entries[i]->d_name);
        status = path ? receipts_read(path, check_receipt, s, error) : sw_fail_no_memory(error);
        /* A file that has gone was synced, and a damaged one never will be. */
        status = status == SW_NOT_FOUND || status == SW_CORRUPT ? SW_OK : status;
        free(path);
    }
    receipts_listing_free(&files);
    return status;
}

sw_status later_stages_check(const sw_plan *plan, uint64_t item, const char *seed_name,
                             sw_error *error)
{
    for (size_t i = 0; seed_name && sw_plan_seed_name(plan, i) && sw_plan_seed_name(plan, i + 1);
         i++)
        if (!strcmp(sw_plan_seed_name(plan, i), seed_name))
            return known_folders_visit(sw_plan_name(plan), false, check_folder,
                                       &(search){plan, item, i, NULL}, error);
    return SW_OK;
}

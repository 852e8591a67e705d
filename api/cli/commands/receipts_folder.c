#include "api/cli/commands/receipts_folder.h"

#include "api/client/net/settings.h"
#include "generator/base/files.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

/* What `exec` made SEEDWELL_RECEIPTS, and what the user had there before. */
#define EXPORTED_FOLDER "SEEDWELL_EXEC_RECEIPTS"
#define USERS_FOLDER "SEEDWELL_USER_RECEIPTS"

static const char *users_folder(void)
{
    const char *now = settings_variable("SEEDWELL_RECEIPTS");
    const char *exported = settings_variable(EXPORTED_FOLDER);
    return now && exported && !strcmp(now, exported) ? settings_variable(USERS_FOLDER) : now;
}

/* The command may change its directory. */
static bool export_absolute(const char *variable, const char *folder)
{
    char *here = *folder == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = here ? path_join(here, folder) : NULL;
    bool set = setenv(variable, absolute ? absolute : folder, 1) == 0;
    free(absolute);
    free(here);
    return set;
}

sw_status receipts_folder_export(const char *folder, sw_error *error)
{
    const char *users = users_folder();
    bool set = (users ? export_absolute(USERS_FOLDER, users) : unsetenv(USERS_FOLDER) == 0) &&
               export_absolute("SEEDWELL_RECEIPTS", folder) &&
               export_absolute(EXPORTED_FOLDER, folder);
    return set ? SW_OK : sw_fail_no_memory(error);
}

static char *folder_beside(const char *path)
{
    char *folder;
    return asprintf(&folder, "%s.receipts", path) < 0 ? NULL : folder;
}

/* Every link to a plan shares the file's own folder, unless the file is in a read-only store. */
static char *folder_of_plan(const char *path)
{
    char *real = file_follow_links(path), *own = folder_beside(path);
    char *shared = real ? folder_beside(real) : NULL;
    if (own && shared && strcmp(own, shared) != 0 &&
        (!access(shared, F_OK) || !access(dirname(real), W_OK))) {
        if (!access(own, F_OK) && !file_is_same(own, shared))
            cli_warn("%s is a link, so its receipts are in %s: move those in %s there, and remove "
                     "that folder",
                     path, shared, own);
        free(own);
        own = shared;
        shared = NULL;
    }
    free(shared);
    free(real);
    return own;
}

char *receipts_folder(const cli *c, const char *plan_path)
{
    const char *given = cli_text(c, "receipts");
    if (!given)
        given = plan_path ? users_folder() : settings_variable("SEEDWELL_RECEIPTS");
    if (given)
        return strdup(given);
    return plan_path ? folder_of_plan(plan_path) : folder_beside("seedwell");
}

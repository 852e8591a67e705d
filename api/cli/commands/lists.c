#include "api/cli/commands/lists.h"

#include <string.h>

typedef struct listing {
    cli *c;
    const char *heading; /* to print before the next row, or NULL */
    size_t rows;
} listing;

static sw_status show_row(void *user, const char *json, sw_error *error)
{
    listing *l = user;
    if (l->heading)
        printf("%s%s:\n", l->rows ? "\n" : "", l->heading);
    l->heading = NULL;
    l->rows++;
    return cli_show_subject(l->c, json, error);
}

static sw_status show_rows(listing *l, const char *subjects, sw_error *error)
{
    return cli_parsed(
        l->c, sw_list(cli_online(l->c), subjects, cli_text(l->c, "prefix"), show_row, l, error));
}

static void tell_if_empty(const listing *l, const char *subjects)
{
    if (!l->rows && !cli_wants_json(l->c))
        cli_warn("there are no %s%s that this token may see", subjects,
                 cli_has(l->c, "prefix") ? " with that prefix" : "");
}

static const char *const kinds[] = {"generators", "pools", "plans", "tokens"};

sw_status lists_show(cli *c, const char *subjects, sw_error *error)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strlen(subjects) + 1 == strlen(kinds[i]) &&
            !strncmp(subjects, kinds[i], strlen(subjects)))
            subjects = kinds[i];
    listing l = {.c = c};
    RETURN_IF_ERROR(show_rows(&l, subjects, error));
    tell_if_empty(&l, subjects);
    return SW_OK;
}

sw_status lists_show_all(cli *c, sw_error *error)
{
    listing l = {.c = c};
    for (const char *const *kind = kinds; strcmp(*kind, "tokens") != 0; kind++)
        RETURN_IF_ERROR(show_rows(&l, l.heading = *kind, error));
    tell_if_empty(&l, "generators, pools or plans");
    return SW_OK;
}

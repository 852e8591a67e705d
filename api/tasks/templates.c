#include "api/tasks/templates.h"

#include "api/client/overwrite.h"
#include "api/launchers/lease.h"
#include "api/tasks/identity.h"
#include "api/tasks/scripts.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_TEMPLATE_BYTES = 256 << 20
};

static sw_status fill(template_file *t, span text, filling *f, sw_error *error)
{
    filling own = {.item = f->item, .usable = f->usable};
    sw_status status = placeholders_fill(
        &own, text, scripts_is_script_file(text) ? TEXT_SCRIPT : TEXT_PLAIN, &t->filled, error);
    if (status == SW_INVALID && error)
        error_set(error, status, "%s, line %zu: %s", t->in, own.line, error->message);
    if (!status && !own.has_filled)
        return sw_fail(error, SW_INVALID, "the template %s has no placeholder: %s", t->in,
                       memchr(text.data, 0, text.size)
                           ? "if it is UTF-16, save it as UTF-8"
                           : "write {seed} where the seed goes, with no $ before it");
    t->has_seed = own.seeds != 0;
    f->seeds |= own.seeds;
    return status;
}

sw_status templates_read(template_file *t, const char *in, filling *f, sha256_state *identity,
                         sw_error *error)
{
    filling path = {.item = f->item, .usable = f->usable};
    RETURN_IF_ERROR(placeholders_fill_text(&path, in, TEXT_PATH, &t->in, error));
    buffer text = {0};
    sw_status status = file_read(t->in, MAX_TEMPLATE_BYTES, &text, error);
    if (!status)
        status = fill(t, buffer_span(&text), f, error);
    identity_add_template(identity, buffer_span(&text));
    buffer_free(&text);
    return status;
}

static sw_status check_out(const char *out, const template_file *each, size_t count,
                           sw_error *error)
{
    struct stat old;
    bool exists = stat(out, &old) == 0;
    if (!*out || out[strlen(out) - 1] == '/' || (exists && !S_ISREG(old.st_mode)))
        return sw_fail(error, SW_INVALID, "a template needs a file to write, and '%s' is none",
                       out);
    for (size_t i = 0; i < count; i++) {
        if (file_is_same(out, each[i].in))
            return sw_fail(error, SW_INVALID,
                           "writing %s would destroy the template %s: choose another file", out,
                           each[i].in);
        if (each[i].out != out && !strcmp(each[i].out, out))
            return sw_fail(error, SW_INVALID, "two templates would write %s", out);
    }
    return overwrite_check(out, FILE_OF_OTHER_KIND, error);
}

static sw_status take_lease(template_file *t, sw_error *error)
{
    char *path = strdup(t->out);
    sw_status status =
        path ? file_make_folders(dirname(path), FILE_UNSYNCED, error) : sw_fail_no_memory(error);
    free(path);
    return status ? status : lease_take_beside(t->out, &t->lease, error);
}

/* A script that is made from an executable template can be run by whoever can read it. */
static void keep_executable(const template_file *t)
{
    struct stat in, out;
    if (!stat(t->in, &in) && S_ISREG(in.st_mode) && in.st_mode & S_IXUSR && !stat(t->out, &out))
        chmod(t->out, (out.st_mode & 0777) | (out.st_mode & 0444) >> 2);
}

/* `new/../template` shows what it is only once its folders are made, so the checks come twice. */
sw_status templates_write(template_file *each, size_t count, sw_error *error)
{
    for (size_t i = 0; i < count; i++) {
        RETURN_IF_ERROR(check_out(each[i].out, each, count, error));
        RETURN_IF_ERROR(take_lease(&each[i], error));
        RETURN_IF_ERROR(check_out(each[i].out, each, count, error));
    }
    /* The next attempt writes them again, so they need not outlast a power cut. */
    for (size_t i = 0; i < count; i++) {
        RETURN_IF_ERROR(
            file_write(each[i].out, FILE_UNSYNCED, buffer_span(&each[i].filled), error));
        keep_executable(&each[i]);
        buffer_free(&each[i].filled);
    }
    return SW_OK;
}

void templates_release(template_file *t)
{
    sw_lease_release(t->lease, false);
    buffer_free(&t->filled);
    free(t->in);
    free(t->out);
    *t = (template_file){0};
}

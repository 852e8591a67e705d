/* Making a task: settling which seeds it uses, and filling them in. */
#include "api/tasks/environment.h"
#include "api/tasks/identity.h"
#include "api/tasks/scripts.h"
#include "api/tasks/seed_names.h"
#include "api/tasks/task_private.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <ctype.h>
#include <stdlib.h>

static size_t count_of(const char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

/* ---- Nesting ---- */

static bool holds_number(const char *const *words, uint64_t value)
{
    char digits[21] = "";
    text_from_u64(digits, value, 1);
    for (; *words; words++)
        for (const char *at = *words; (at = strstr(at, digits)); at++)
            if ((at == *words || !isdigit((unsigned char)at[-1])) &&
                !isdigit((unsigned char)at[strlen(digits)]))
                return true;
    return false;
}

static bool is_own(const filling *f, uint64_t seed)
{
    for (size_t i = 0; i < f->item->count; i++)
        if (f->usable >> i & 1 && f->item->each[i].seed == seed)
            return true;
    return false;
}

/* An outer `exec` fills in every {seed} that it sees, through any shell or script between us. */
static sw_status check_not_filled(const char *const *words, const filling *f, sw_error *error)
{
    sw_item_seeds outer;
    if (!words || f->seeds || sw_item_inherit_seeds(&outer, NULL))
        return SW_OK;
    for (const sw_item *o = outer.each; o < outer.each + outer.count; o++)
        if (!is_own(f, o->seed) && (holds_number(words, o->seed) || holds_number(words, o->seed32)))
            return sw_fail(error, SW_CONFLICT,
                           "the command has the seed of the 'seedwell exec' around this one, from "
                           "plan '%s', and not its own: in the outer command, write '\\{seed}' for "
                           "the inner seed",
                           o->plan);
    return SW_OK;
}

/* ---- Seeds ---- */

/* A seed that got a receipt without being used would make a later stage look done. */
static sw_status settle_seeds(sw_task *t, const sw_task_spec *spec, filling *f, sw_error *error)
{
    const sw_item_seeds *item = f->item;
    if (!spec->seeds && item->count > 1)
        f->usable = f->seeds;
    if (!f->usable)
        return sw_fail(error, SW_INVALID,
                       "the item has the seeds %s, and this run names none: write {seed:%s} in the "
                       "command or a template, or list those that it uses with --seeds",
                       seed_names_of(item).text, item->seed_names[0]);
    t->used.name = t->name;
    t->used.number = item->number;
    for (size_t i = 0; i < item->count; i++)
        if (f->usable >> i & 1) {
            memcpy(t->used.seed_names[t->used.count], item->seed_names[i],
                   sizeof *item->seed_names);
            t->used.each[t->used.count++] = item->each[i];
        }
    return SW_OK;
}

/* ---- Filling in ---- */

static sw_status fill_command(sw_task *t, const char *const *words, filling *f, sw_error *error)
{
    for (size_t i = 0; words && words[i]; i++) {
        text_kind kind = scripts_is_script(words, i) ? TEXT_SCRIPT : TEXT_PLAIN;
        RETURN_IF_ERROR(placeholders_fill_text(f, words[i], kind, &t->command[i], error));
    }
    return SW_OK;
}

static sw_status read_templates(sw_task *t, const sw_task_spec *spec, filling *f, sw_error *error)
{
    const char *const *words = spec->identity ? spec->identity : spec->command;
    sha256_state identity;
    identity_begin(&identity, f->item->each->plan, words);
    for (size_t i = 0; i < t->template_count; i++)
        RETURN_IF_ERROR(
            templates_read(&t->templates[i], spec->templates[2 * i], f, &identity, error));
    t->identity = sha256_end(&identity);
    t->has_identity = words || t->template_count;
    return SW_OK;
}

/* A template of names alone is fine if the seed takes another way. */
static sw_status check_templates(sw_task *t, const filling *f, sw_error *error)
{
    for (const template_file *file = t->templates; file < t->templates + t->template_count; file++)
        if (!f->seeds)
            return sw_fail(error, SW_INVALID,
                           "the template %s has no seed: write {seed} where the seed goes, with no "
                           "$ before it",
                           file->in);
        else if (!file->has_seed)
            TASK_WARN(t, "the template %s has no seed in it", file->in);
    return SW_OK;
}

static sw_status fill_paths(sw_task *t, const sw_task_spec *spec, filling *f, sw_error *error)
{
    for (size_t i = 0; i < t->template_count; i++)
        RETURN_IF_ERROR(placeholders_fill_text(f, spec->templates[2 * i + 1], TEXT_PATH,
                                               &t->templates[i].out, error));
    for (size_t i = 0; i < t->output_count; i++)
        RETURN_IF_ERROR(
            placeholders_fill_text(f, spec->outputs[i], TEXT_PATH, &t->outputs[i].path, error));
    return SW_OK;
}

static sw_status fill(sw_task *t, const sw_item_seeds *item, const sw_task_spec *spec,
                      sw_error *error)
{
    filling f = {.item = item, .usable = UINT32_MAX >> (SW_ITEM_SEEDS - item->count)};
    sw_error why;
    if (spec->seeds && seed_names_choose(item, spec->seeds, &f.usable, &why))
        return sw_fail(error, SW_INVALID, "%s", why.message);
    RETURN_IF_ERROR(fill_command(t, spec->command, &f, error));
    RETURN_IF_ERROR(read_templates(t, spec, &f, error));
    RETURN_IF_ERROR(check_templates(t, &f, error));
    RETURN_IF_ERROR(check_not_filled(spec->command, &f, error));
    RETURN_IF_ERROR(settle_seeds(t, spec, &f, error));
    return fill_paths(t, spec, &f, error);
}

sw_status sw_task_new(const sw_item_seeds *item, const sw_task_spec *spec, sw_task **out,
                      sw_error *error)
{
    size_t paths = count_of(spec->templates), outputs = count_of(spec->outputs);
    if (!item->count || item->count > SW_ITEM_SEEDS)
        return sw_fail(error, SW_INVALID, "an item has from 1 to %d seeds", SW_ITEM_SEEDS);
    if (paths % 2)
        return sw_fail(error, SW_INVALID, "each template needs a path to write");
    sw_task *t = malloc(sizeof *t);
    if (!t)
        return sw_fail_no_memory(error);
    *t = (sw_task){.name = item->name ? strdup(item->name) : NULL,
                   .folder = spec->folder ? strdup(spec->folder) : NULL,
                   .command = calloc(count_of(spec->command) + 1, sizeof *t->command),
                   .templates = calloc(paths / 2 + 1, sizeof *t->templates),
                   .outputs = calloc(outputs + 1, sizeof *t->outputs),
                   .is_inferred = spec->is_inferred,
                   .last_item = spec->last_item,
                   .meter = spec->meter};
    bool is_whole = t->command && t->templates && t->outputs && !t->name == !item->name &&
                    !t->folder == !spec->folder;
    t->template_count = is_whole ? paths / 2 : 0;
    t->output_count = is_whole ? outputs : 0;
    sw_status status = is_whole ? fill(t, item, spec, error) : sw_fail_no_memory(error);
    if (status)
        sw_task_free(t);
    else
        *out = t;
    return status;
}

void sw_task_free(sw_task *task)
{
    if (!task)
        return;
    task_let_go(task, false);
    for (char **word = task->command; word && *word; word++)
        free(*word);
    free(task->command);
    free(task->templates);
    free(task->outputs);
    free(task->name);
    free(task->folder);
    buffer_free(&task->warnings);
    free(task);
}

const sw_item_seeds *sw_task_seeds(const sw_task *task)
{
    return &task->used;
}

char *const *sw_task_command(const sw_task *task)
{
    return task->command;
}

const char *sw_task_warning(sw_task *task)
{
    if (task->warnings.failed || task->warnings_told_bytes == task->warnings.size)
        return NULL;
    const char *text = (const char *)task->warnings.data + task->warnings_told_bytes;
    task->warnings_told_bytes += strlen(text) + 1;
    return text;
}

sw_status sw_task_export(const sw_task *task, sw_error *error)
{
    return environment_export(&task->used, error);
}

/* What generators, pools, plans and tokens are now: one, or a page of them. */
#include "daemon/routes/routes.h"

#include "generator/rules/rules.h"

#include <stdio.h>
#include <stdlib.h>

static void write_generator(buffer *out, const subject *s, const generator_state *current)
{
    json_out_text(out, "device", s->device);
    json_out_wide(out, "seed", current->seed);
    json_out_wide(out, "offset", current->offset);
    json_out_wide(out, "draws", current->draws);
    json_out_small(out, "state_index", s->generator.state_index);
    json_out_small(out, "states", s->state_count);
    json_out_flag(out, "retired", s->retired);
    if (*current->reuse)
        json_out_text(out, "reuse", current->reuse);
}

static void write_subject(buffer *out, ledger *l, const subject *s, const generator_state *current)
{
    bool is_sealed = rules_is_sealed(s, rules_restores(ledger_access(l), s->kind));
    json_out_text(out, "name", s->name);
    switch (s->kind) {
    case SUBJECT_GENERATOR:
        write_generator(out, s, current);
        break;
    case SUBJECT_POOL:
        json_out_small(out, "low", s->pool.order.low);
        json_out_small(out, "high", s->pool.order.high);
        json_out_small(out, "size", pool_size(&s->pool.order));
        json_out_small(out, "position", s->pool.position);
        break;
    case SUBJECT_PLAN:
        json_out_text(out, "pool", s->plan.pool);
        json_out_small(out, "items", s->plan.items);
        break;
    default:
        json_out_text(out, "rights", rights_names[s->token.rights]);
        json_out_text(out, "prefix", s->token.prefix);
        json_out_flag(out, "revoked", s->retired);
        if (is_sealed && !s->retired)
            json_out_flag(out, "sealed", true);
        return;
    }
    json_out_flag(out, "sealed", is_sealed);
    if (s->restore)
        json_out_small(out, "restore", s->restore);
}

void subject_write(buffer *out, ledger *l, const subject *s)
{
    write_subject(out, l, s,
                  s->kind == SUBJECT_GENERATOR ? &s->states[s->generator.state_index] : NULL);
}

static sw_status begin_answer(request *r, ledger *l, const subject **out)
{
    RETURN_IF_ERROR(request_find_subject(r, l, out));
    json_out_open(&r->answer, NULL, '{');
    subject_write(&r->answer, l, *out);
    return SW_OK;
}

sw_status subject_answer(job *j, ledger *l)
{
    const subject *s;
    sw_status status = begin_answer(request_of(j), l, &s);
    json_out_close(&request_of(j)->answer, '}');
    return status;
}

sw_status subject_then_worker(request *r, ledger *l, worker_step *step)
{
    const subject *s;
    RETURN_IF_ERROR(begin_answer(r, l, &s));
    job_then_worker(&r->job, step);
    return request_copy_subject(r, s);
}

sw_status route_pool(request *r)
{
    return request_read_subject(r, subject_answer);
}

static void read_after(const char *text, subject *out)
{
    size_t size = strcspn(text, "/");
    snprintf(out->name, sizeof out->name, "%.*s", (int)size, text);
    snprintf(out->device, sizeof out->device, "%s", text + size + !!text[size]);
}

/* The names that start with a token's prefix include longer words, which are not its own. */
static size_t list_readable(request *r, ledger *l, subject *after, listed_subject *page,
                            size_t capacity)
{
    subject_kind kind = r->route->subject;
    size_t count = 0, end = capacity, word_bytes = strlen(r->who.prefix) + 1;
    while (end == capacity && count < capacity) {
        end = count + ledger_list(l, kind, r->scope.name, after, page + count, capacity - count);
        if (end == capacity)
            *after = page[end - 1].subject;
        /* All the names that go on as this one does are foreign too, and sort before a tilde. */
        if (end == capacity && word_bytes < NAME_BYTES &&
            !access_can_read(&r->who, kind, after->name))
            memcpy(after->name + word_bytes, "~", sizeof "~");
        for (size_t i = count; i < end; i++)
            if (access_can_read(&r->who, kind, page[i].subject.name))
                page[count++] = page[i];
    }
    return count;
}

static sw_status answer_list(job *j, ledger *l)
{
    request *r = request_of(j);
    subject after;
    listed_subject *page = malloc((r->limit + 1) * sizeof *page);
    if (!page)
        return sw_fail_no_memory(&j->error);
    read_after(request_text(r, "after") ? request_text(r, "after") : "", &after);
    size_t count = list_readable(r, l, &after, page, r->limit + 1);

    json_out_open(&r->answer, NULL, '{');
    json_out_open(&r->answer, strrchr(r->route->path, '/') + 1, '[');
    for (size_t i = 0; i < count && i < r->limit; i++) {
        json_out_open(&r->answer, NULL, '{');
        write_subject(&r->answer, l, &page[i].subject, &page[i].current);
        if (r->wants_progress)
            progress_add_later(r, &page[i].subject);
        json_out_close(&r->answer, '}');
    }
    json_out_close(&r->answer, ']');
    if (count > r->limit) {
        const subject *last = &page[r->limit - 1].subject;
        char next[sizeof last->name + sizeof last->device];
        snprintf(next, sizeof next, "%s%s%s", last->name, *last->device ? "/" : "", last->device);
        json_out_text(&r->answer, "next", next);
    }
    json_out_close(&r->answer, '}');
    free(page);
    return SW_OK;
}

sw_status route_list(request *r)
{
    const char *after = request_text(r, "after");
    RETURN_IF_ERROR(request_read_prefix(r));
    RETURN_IF_ERROR(request_flag(r, "progress", &r->wants_progress));
    if (after && *after)
        RETURN_IF_ERROR(names_check_short_text("after", after, &r->job.error));
    RETURN_IF_ERROR(request_limit(r));
    r->name = r->scope.name;
    return request_read_subject(r, answer_list);
}

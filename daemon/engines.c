#include "engines.h"

#include "book/rows.h"

#include <stdlib.h>

enum {
    JOB_ENGINES = 128,
    /* With this many commits between two turns, grants come first, and one turn in so many is
     * taken. */
    BUSY_COMMITS = 20,
    BUSY_TURNS = 16
};

typedef struct engines_job {
    job job;
    engines *owner;
    size_t count;
    struct engine_row {
        uint64_t generator, state_index;
        generator_state state;
        sw_engine engine;
    } rows[JOB_ENGINES];
} engines_job;

static sw_status save(job *j, book *b)
{
    engines_job *self = (engines_job *)j;
    for (struct engine_row *row = self->rows; row < self->rows + self->count; row++) {
        uint8_t bytes[ENGINE_BYTES];
        engine_to_field(&row->engine, bytes);
        STORE_RUN(book_store(b), SQL_ENGINE_PUT, {row->generator}, {row->state_index},
                  {row->state.since}, {row->state.draws}, {row->engine.position},
                  {.bytes = {bytes, sizeof row->engine.words}});
    }
    return SW_OK;
}

static sw_status compute(job *j, worker *w)
{
    engines_job *self = (engines_job *)j;
    const engines *e = self->owner;
    store_rows found = STORE_RUN(w->chain.store, SQL_ENGINES_STALE, {e->generator},
                                 {e->state_index}, {e->stored}, {JOB_ENGINES});
    self->count = found.count;
    for (size_t i = 0; i < found.count; i++) {
        const store_value *row = store_row(found, i);
        self->rows[i].generator = row[0].number;
        self->rows[i].state_index = row[1].number;
        rows_read_state(row, &self->rows[i].state);
    }
    for (size_t i = 0; i < self->count; i++)
        worker_state_engine(w, &self->rows[i].state, &self->rows[i].engine);
    return self->count ? job_then_writer(j, save) : SW_OK;
}

/* The worker reads the states' rows, so a pass covers no more than those hold. */
static sw_status begin_pass(job *j, book *b)
{
    ((engines_job *)j)->owner->until = book_folded(b);
    return job_then_worker(j, compute);
}

static void end(job *j)
{
    engines_job *self = (engines_job *)j;
    engines *e = self->owner;
    e->has_job = false;
    if (!j->error.status && self->count == JOB_ENGINES) {
        e->generator = self->rows[JOB_ENGINES - 1].generator;
        e->state_index = self->rows[JOB_ENGINES - 1].state_index;
    } else if (!j->error.status) {
        e->stored = e->until;
        e->generator = e->state_index = 0;
    }
    free(self);
}

job *engines_next_job(engines *e)
{
    bool is_busy =
        e->service->commits - e->commits_seen > BUSY_COMMITS && ++e->busy_turns % BUSY_TURNS;
    e->commits_seen = e->service->commits;
    bool is_due = !is_busy && !e->has_job && e->stored < e->service->engines_changed;
    engines_job *self = is_due ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    e->has_job = true;
    self->owner = e;
    self->job.on_done = end;
    if (e->generator)
        job_then_worker(&self->job, compute);
    else
        job_then_writer(&self->job, begin_pass);
    return &self->job;
}

#include "engines.h"

#include "book/rows.h"

#include <stdlib.h>

enum {
    STEP_ENGINES = 32
};

typedef struct pass {
    job job;
    service *service;
    size_t count;
    struct engine_row {
        uint64_t generator, state_index;
        generator_state state;
        sw_engine engine;
    } rows[STEP_ENGINES];
} pass;

static worker_step compute;

static sw_status save(job *j, book *b)
{
    pass *p = (pass *)j;
    for (struct engine_row *row = p->rows; row < p->rows + p->count; row++) {
        uint8_t bytes[ENGINE_BYTES];
        engine_to_field(&row->engine, bytes);
        STORE_RUN(book_store(b), SQL_ENGINE_PUT, {row->generator}, {row->state_index},
                  {row->state.since}, {row->state.draws}, {row->engine.position},
                  {.bytes = {bytes, sizeof row->engine.words}});
    }
    return p->count == STEP_ENGINES ? job_then_worker(j, compute) : SW_OK;
}

static sw_status compute(job *j, worker *w)
{
    pass *p = (pass *)j;
    const struct engine_row *last = &p->rows[STEP_ENGINES - 1];
    store_rows found = STORE_RUN(w->chain.store, SQL_ENGINES_STALE, {last->generator},
                                 {last->state_index}, {STEP_ENGINES});
    p->count = found.count;
    for (size_t i = 0; i < found.count; i++) {
        const store_value *row = store_row(found, i);
        p->rows[i].generator = row[0].number;
        p->rows[i].state_index = row[1].number;
        rows_read_state(row, &p->rows[i].state);
    }
    for (size_t i = 0; i < p->count; i++)
        worker_state_engine(w, &p->rows[i].state, &p->rows[i].engine);
    return p->count && !p->service->is_stopping ? job_then_writer(j, save) : SW_OK;
}

/* The worker reads the states' rows, so a pass counts only if none of them was behind. */
static sw_status begin(job *j, book *b)
{
    ((pass *)j)->service->engines_are_stale = book_has_work(b);
    return job_then_worker(j, compute);
}

job *engines_job_new(service *s)
{
    pass *p = s->engines_are_stale ? calloc(1, sizeof *p) : NULL;
    if (!p)
        return NULL;
    p->service = s;
    job_then_writer(&p->job, begin);
    return &p->job;
}

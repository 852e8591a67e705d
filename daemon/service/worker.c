#include "daemon/service/worker.h"

void worker_engine(worker *w, const record *r, sw_engine *out)
{
    if (RECORD_HAS(r, engine)) {
        record_engine(r, out);
        return;
    }
    struct recent_engine *recent = &w->recent_engines[r->seed % WORKER_ENGINES];
    if (recent->is_set && recent->seed == r->seed && recent->draws <= r->draws)
        sw_engine_skip(&recent->engine, r->draws - recent->draws);
    else
        record_engine(r, &recent->engine);
    recent->is_set = true;
    recent->seed = r->seed;
    recent->draws = r->draws;
    *out = recent->engine;
}

bool worker_state_engine(worker *w, const generator_state *s, sw_engine *out)
{
    record source = {0};
    if (s->engine_record && !record_log_read(&w->record_log, s->engine_record, &source))
        return false;
    source.seed = s->seed;
    source.draws = s->draws;
    worker_engine(w, &source, out);
    return true;
}

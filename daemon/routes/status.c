/* The routes that work without the ledger: health, metrics, and the two files that are built in. */
#include "daemon/routes/routes.h"

/* The assembler includes the file, as NUL-terminated text. */
#define EMBED(symbol, path)                                                              \
    __asm__(".section .rodata\n" #symbol ":\n.incbin \"" path "\"\n.byte 0\n.previous"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(openapi_text, OPENAPI_PATH);
EMBED(page_text, PAGE_PATH);

sw_status route_health(request *r)
{
    switch (atomic_load(&r->service->health)) {
    case HEALTH_STORE_DOWN:
        return request_fail(r, SW_UNAVAILABLE, "the store is failing: the daemon's log says why");
    case HEALTH_HALTED:
        return request_fail(
            r, SW_UNAVAILABLE,
            "the ledger was copied or rolled back, and is sealed until 'seedwell reopen'");
    default:
        buffer_add_text(&r->answer, "{\"status\":\"ok\",\"version\":\"" SW_VERSION "\"}");
        return SW_OK;
    }
}

sw_status route_metrics(request *r)
{
    r->content_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_write(r->metrics, r->service, &r->answer);
    return r->service->health == HEALTH_STORE_DOWN ? SW_OK : campaigns_add_metrics(r);
}

sw_status route_openapi(request *r)
{
    buffer_add_text(&r->answer, openapi_text);
    return SW_OK;
}

sw_status route_page(request *r)
{
    r->content_type = CONTENT_TYPE_HTML;
    buffer_add_text(&r->answer, page_text);
    return SW_OK;
}

/* Writing HTML in which users' text stays text. Markup goes in by buffer_add_text. */
#ifndef SW_API_VERIFY_HTML_H
#define SW_API_VERIFY_HTML_H

#include "generator/base/buffer.h"

/* All zeros is an empty page. */
typedef struct html {
    buffer page;
    buffer phrase; /* text on its way in, for html_add_phrase */
    buffer escaped;
} html;

static inline void html_add_markup(html *h, const char *markup)
{
    buffer_add_text(&h->page, markup);
}

/* Appends `before`, any bytes as text, and `after`. Control characters show as escapes. */
void html_add_text(html *h, const char *before, const char *text, const char *after);

/* The same for what has been put in `h->phrase`, which it empties. */
void html_add_phrase(html *h, const char *before, const char *after);

static inline bool html_has_failed(const html *h)
{
    return h->page.failed || h->phrase.failed || h->escaped.failed;
}

void html_release(html *h);

#endif

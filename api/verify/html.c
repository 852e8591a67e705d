#include "api/verify/html.h"

#include "generator/base/text.h"

void html_add_text(html *h, const char *before, const char *text, const char *after)
{
    h->escaped.size = 0;
    text_escape(&h->escaped, text);
    html_add_markup(h, before);
    for (size_t i = 0; i < h->escaped.size; i++) {
        uint8_t byte = h->escaped.data[i];
        if (strchr("<>&\"'", byte))
            buffer_format(&h->page, "&#%d;", byte);
        else
            buffer_add(&h->page, &byte, 1);
    }
    html_add_markup(h, after);
}

void html_add_phrase(html *h, const char *before, const char *after)
{
    buffer_add(&h->phrase, "", 1);
    if (!h->phrase.failed)
        html_add_text(h, before, (const char *)h->phrase.data, after);
    h->phrase.size = 0;
}

void html_release(html *h)
{
    buffer_free(&h->page);
    buffer_free(&h->phrase);
    buffer_free(&h->escaped);
}

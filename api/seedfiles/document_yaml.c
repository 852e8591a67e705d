/* YAML, through libyaml's events, which give each scalar as it is written. */
#include "api/seedfiles/document.h"

#include "generator/base/fail.h"

#include <inttypes.h>
#include <strings.h>
#include <yaml.h>

static doc_kind kind_of_plain(const char *text)
{
    if (!*text || !strcmp(text, "~") || !strcasecmp(text, "null"))
        return DOC_NULL;
    text += *text == '-' || *text == '+';
    return *text == '0' && text[1] && !text[strspn(text, "01234567_")] ? DOC_OCTAL : DOC_TEXT;
}

static sw_status add_scalar(document *d, const yaml_event_t *event, uint32_t line, sw_error *error)
{
    span text = {event->data.scalar.value, event->data.scalar.length};
    bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (!d->depth && !text.size)
        return SW_OK;
    /* To YAML, any lines of text are one long scalar. */
    if (!d->depth)
        return sw_fail(error, SW_INVALID, "line %" PRIu32 " starts no YAML list or map", line);
    return document_add(d, text, is_plain ? kind_of_plain((const char *)text.data) : DOC_TEXT, line,
                        error);
}

static sw_status add_event(document *d, const yaml_event_t *event, sw_error *error)
{
    uint32_t line = (uint32_t)event->start_mark.line + 1;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(d, event, line, error);
    case YAML_ALIAS_EVENT: {
        const yaml_char_t *anchor = event->data.alias.anchor;
        return document_add(d, (span){anchor, strlen((const char *)anchor)}, DOC_ALIAS, line,
                            error);
    }
    case YAML_SEQUENCE_START_EVENT:
    case YAML_MAPPING_START_EVENT:
        return document_open(d, event->type == YAML_MAPPING_START_EVENT, line, error);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        document_close(d);
        return SW_OK;
    default:
        return SW_OK;
    }
}

static sw_status explain(const yaml_parser_t *parser, sw_error *error)
{
    if (parser->error == YAML_MEMORY_ERROR)
        return sw_fail_no_memory(error);
    if (parser->error == YAML_READER_ERROR)
        return sw_fail(error, SW_INVALID, "byte %zu is not valid YAML: %s; save it as UTF-8",
                       parser->problem_offset + 1, parser->problem);
    return sw_fail(error, SW_INVALID, "line %zu is not valid YAML: %s",
                   parser->problem_mark.line + 1, parser->problem);
}

sw_status document_parse_yaml(document *d, span text, sw_error *error)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return sw_fail_no_memory(error);
    yaml_parser_set_input_string(&parser, text.data, text.size);
    sw_status status = SW_OK;
    for (bool ended = false; !status && !ended;) {
        yaml_event_t event;
        status = yaml_parser_parse(&parser, &event) ? add_event(d, &event, error)
                                                    : explain(&parser, error);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return status;
}

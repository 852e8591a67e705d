/* Parsing a command's options, and reading them back by name. */
#include "api/cli/framework/framework.h"
#include "api/client/overwrite.h"
#include "generator/base/files.h"
#include "generator/base/text.h"

#include <assert.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    unsigned set; /* 0: every command's */
    cli_option option;
} shared_options[] = {
    {CLI_STATE_INDEX, {"state-index", "I", "use this state instead of the current one", 0}},
    {CLI_REUSE, {"reuse", "REASON", "allow numbers to repeat, and put the reason on record", 0}},
    {CLI_KEY, {"key", "KEY", "name this piece of work: the same key gets the same answer", 0}},
    {CLI_CONNECTS, {"url", "URL", "the daemon, or several with commas (SEEDWELL_URL)", 0}},
    {CLI_CONNECTS, {"state", "DIR", "the folder of your own daemon (SEEDWELL_STATE)", 0}},
    {CLI_CONNECTS, {"ca-file", "FILE", "the certificates to trust (SEEDWELL_CA_FILE)", 0}},
    {CLI_CONNECTS, {"timeout", "SECONDS", "how long to keep trying (SEEDWELL_TIMEOUT, or 15)", 0}},
    {0, {"json", NULL, "print JSON", 0}},
    {0, {"help", NULL, "print this help", 0}},
};

size_t options_of(const cli_command *command, const cli_option *out[CLI_MAX_OPTIONS])
{
    const size_t shared_count = sizeof shared_options / sizeof *shared_options;
    size_t count = 0;
    for (const cli_option *option = command->options; option && option->name; option++) {
        assert(count + shared_count < CLI_MAX_OPTIONS);
        out[count++] = option;
    }
    for (size_t i = 0; i < shared_count; i++)
        if (!shared_options[i].set || shared_options[i].set & command->shared)
            out[count++] = &shared_options[i].option;
    return count;
}

const cli_command options_before_command = {.shared = CLI_CONNECTS};

const cli_option *options_find(const cli_command *command, const char *word)
{
    const cli_option *options[CLI_MAX_OPTIONS];
    size_t count = strncmp(word, "--", 2) ? 0 : options_of(command, options);
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(options[i]->name);
        if (!strncmp(word + 2, options[i]->name, size) && strchr("=", word[2 + size]))
            return options[i];
    }
    return NULL;
}

/* getopt_long stays on a word such as "-items" while it has letters left. */
static sw_status refuse_option(cli *c, char **argv, sw_error *error)
{
    const char *word = argv[optind - 1];
    bool is_letter = optopt && word[0] == '-' && word[1] == optopt && !word[2];
    if (optopt && !is_letter && argv[optind])
        word = argv[optind];
    return cli_misuse(c, error, "unknown option '%s'%s", word,
                      suggest_option(c->command, word).text);
}

static bool is_among(const char *path, const char *const *words)
{
    while (*words && !file_is_same(path, *words))
        words++;
    return *words;
}

static bool is_named_again(const cli *c, const cli_option *option, const char *path)
{
    bool is_named = is_among(path, (const char *const *)c->arguments);
    for (const cli_given *other = c->given; other->option; other++)
        is_named |=
            other->option != option && is_among(path, cli_texts(c, other->option->name).each);
    return is_named;
}

static sw_status check_written_files(const cli *c, sw_error *error)
{
    for (const cli_given *given = c->given; given->option; given++) {
        const cli_option *option = given->option;
        const char *path = cli_text(c, option->name);
        if (!(option->flags & CLI_WRITES) || !file_is_regular(path))
            continue;
        if ((option->flags & CLI_REPORTS) == CLI_REPORTS && is_named_again(c, option, path))
            return sw_fail(error, SW_INVALID,
                           "--%s would replace %s, which this command uses: choose another file",
                           option->name, path);
        RETURN_IF_ERROR(overwrite_check(path, FILE_OF_OTHER_KIND, error));
    }
    return SW_OK;
}

static sw_status check_complete(cli *c, const cli_option **options, size_t count, sw_error *error)
{
    const cli_command *command = c->command;
    int given = 0;
    while (c->arguments[given])
        given++;
    if (given < command->min_arguments)
        return cli_misuse(c, error, "%s needs %s", command->name, command->arguments);
    if (given > command->max_arguments)
        return cli_misuse(c, error, "unexpected argument '%s'",
                          c->arguments[command->max_arguments]);
    for (size_t i = 0; i < count; i++)
        if (options[i]->flags & CLI_REQUIRED && !cli_has(c, options[i]->name))
            return cli_misuse(c, error, "%s needs --%s %s", command->name, options[i]->name,
                              options[i]->value);
    return check_written_files(c, error);
}

static sw_status fill_request(cli *c, sw_error *error)
{
    uint64_t index = 0;
    sw_status status = cli_u64(c, "state-index", UINT32_MAX, &index, error);
    c->state_index = (uint32_t)index;
    c->request = (sw_request){.key = cli_text(c, "key"),
                              .reuse = cli_text(c, "reuse"),
                              .state_index = cli_has(c, "state-index") ? &c->state_index : NULL,
                              .answer = &c->answer};
    return status;
}

static sw_status add_value(cli *c, const cli_option *option, const char *value, sw_error *error)
{
    cli_given *given = c->given;
    while (given->option && given->option != option)
        given++;
    if (given->option)
        given->values.size -= sizeof value; /* the NULL */
    buffer_add(&given->values, (const char *[]){value, NULL}, 2 * sizeof value);
    given->option = option;
    return given->values.failed ? sw_fail_no_memory(error) : SW_OK;
}

sw_status options_parse(cli *c, int argc, char **argv, sw_error *error)
{
    enum {
        FIRST_CODE = 256 /* above what getopt_long returns for a short option */
    };
    const cli_option *options[CLI_MAX_OPTIONS];
    struct option table[CLI_MAX_OPTIONS + 1] = {0};
    size_t count = options_of(c->command, options);
    for (size_t i = 0; i < count; i++)
        table[i] = (struct option){.name = options[i]->name,
                                   .has_arg = options[i]->value ? required_argument : no_argument,
                                   .val = FIRST_CODE + (int)i};

    const char *letters = c->command->shared & CLI_WRAPS ? "+:h" : ":h";
    for (int code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        if (code == ':')
            return cli_misuse(c, error, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt >= FIRST_CODE)
            return cli_misuse(c, error, "--%s takes no value", options[optopt - FIRST_CODE]->name);
        if (code == '?')
            return refuse_option(c, argv, error);
        const cli_option *option = options[code == 'h' ? count - 1 : (size_t)(code - FIRST_CODE)];
        if (cli_has(c, option->name) && !(option->flags & CLI_REPEATS))
            return cli_misuse(c, error, "--%s is given twice", option->name);
        RETURN_IF_ERROR(add_value(c, option, option->value ? optarg : "", error));
        if (cli_has(c, "help"))
            return SW_OK;
    }
    c->arguments = argv + optind;
    RETURN_IF_ERROR(check_complete(c, options, count, error));
    return fill_request(c, error);
}

void options_release(cli *c)
{
    for (cli_given *given = c->given; given->option; given++)
        buffer_free(&given->values);
}

char **cli_arguments(const cli *c)
{
    return c->arguments;
}

cli_values cli_texts(const cli *c, const char *option)
{
    static const char *const none[] = {NULL};
    for (const cli_given *given = c->given; given->option; given++)
        if (!strcmp(given->option->name, option) && given->values.data && !given->values.failed)
            return (cli_values){(const char *const *)(const void *)given->values.data,
                                given->values.size / sizeof(char *) - 1};
    return (cli_values){none, 0};
}

const char *cli_text(const cli *c, const char *option)
{
    return cli_texts(c, option).each[0];
}

bool cli_has(const cli *c, const char *option)
{
    return cli_text(c, option) != NULL;
}

sw_status cli_parsed(cli *c, sw_status status)
{
    if (status == SW_INVALID)
        cli_exit_with(c, CLI_EXIT_USAGE);
    return status;
}

static sw_status parse_between(cli *c, const char *what, const char *text, uint64_t least,
                               uint64_t most, uint64_t *out, sw_error *error)
{
    uint64_t value;
    if (!text_to_u64(text, strlen(text), &value) || value < least || value > most)
        return cli_misuse(c, error,
                          "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                          what, least, most, text);
    *out = value;
    return SW_OK;
}

sw_status cli_parse_u64(cli *c, const char *what, const char *text, uint64_t most, uint64_t *out,
                        sw_error *error)
{
    return parse_between(c, what, text, 0, most, out, error);
}

sw_status cli_u64_from(cli *c, const char *option, uint64_t least, uint64_t most, uint64_t *out,
                       sw_error *error)
{
    const char *text = cli_text(c, option);
    char what[64];
    snprintf(what, sizeof what, "--%s", option);
    return text ? parse_between(c, what, text, least, most, out, error) : SW_OK;
}

sw_status cli_u64(cli *c, const char *option, uint64_t most, uint64_t *out, sw_error *error)
{
    return cli_u64_from(c, option, 0, most, out, error);
}

sw_status cli_read_text(const char *path, char **out, sw_error *error)
{
    enum {
        MAX_TEXT_BYTES = 16 << 20 /* indented JSON for the largest body that the daemon takes */
    };
    buffer text = {0};
    sw_status status = file_read(path, MAX_TEXT_BYTES, &text, error);
    if (!status && memchr(text.data, 0, text.size))
        status = sw_fail(error, SW_INVALID, "%s is not UTF-8 text: save it as that", path);
    if (status)
        buffer_free(&text);
    else
        *out = (char *)text.data;
    return status;
}

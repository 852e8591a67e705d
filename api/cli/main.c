/* seedwell: finds the command, runs it, and reports how it went. */
#include "api/cli/framework/framework.h"

#include "api/cli/commands/draw_source.h"
#include "generator/base/standard_streams.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static cli_group *groups;

void cli_add_group(cli_group *group)
{
    cli_group **link = &groups;
    while (*link && (*link)->rank <= group->rank)
        link = &(*link)->next;
    group->next = *link;
    *link = group;
}

void cli_exit_with(cli *c, int code)
{
    c->exit_code = code;
}

static bool asks_for_help(const char *word)
{
    return word && (!strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h"));
}

static int report(cli *c, sw_status status, const sw_error *error)
{
    if (status == SW_OK)
        return c->exit_code;
    cli_warn("%s", error->message);
    if (c->exit_code == CLI_EXIT_USAGE)
        cli_warn("see 'seedwell %s --help'", c->command->name);
    if (cli_wants_json(c))
        cli_show(c, json_pack("{ssss}", "error", sw_status_name(status), "detail", error->message),
                 NULL);
    if (c->exit_code)
        return c->exit_code;
    return status == SW_UNAVAILABLE || status == SW_UNKNOWN ? CLI_EXIT_RETRY : CLI_EXIT_FAILURE;
}

static sw_status start(cli *c, sw_error *error)
{
    /* What a command says about its --out must not end up inside it. */
    struct stat output;
    if (draw_source_is_standard_output(cli_text(c, "out")) && fstat(STDOUT_FILENO, &output) == 0 &&
        (S_ISREG(output.st_mode) || S_ISFIFO(output.st_mode)))
        stdout = stderr;
    bool online = (c->command->shared & CLI_ONLINE) == CLI_ONLINE;
    sw_status status = online ? cli_client(c, &c->client, error) : SW_OK;
    return status ? status : c->command->run(c, error);
}

static int run(const cli_command *command, int argc, char **argv)
{
    cli c = {.command = command};
    sw_error error;
    sw_status status = options_parse(&c, argc, argv, &error);
    if (status == SW_OK && cli_has(&c, "help"))
        help_command(command);
    else if (status == SW_OK)
        status = start(&c, &error);
    if (status == SW_NOT_FOUND)
        namesake_explain(&c, &error);
    if (status == SW_OK)
        status = standard_streams_flush(&error);
    int code = report(&c, status, &error);
    sw_client_free(c.client);
    free(c.answer);
    options_release(&c);
    return code;
}

static int exit_code_of(sw_status (*step)(sw_error *))
{
    sw_error error;
    if (step(&error) == SW_OK)
        return 0;
    cli_warn("%s", error.message);
    return CLI_EXIT_FAILURE;
}

/* How many words the option at `words` takes, if it may stand before a command; else 0. */
static int leading_option_size(char **words)
{
    const cli_option *option = *words ? options_find(&options_before_command, *words) : NULL;
    if (!option || asks_for_help(*words))
        return 0;
    return option->value && !strchr(*words, '=') && words[1] ? 2 : 1;
}

/* Moves the options before the command's name behind it. Those that it has no use for are dropped,
 * so that `alias seedwell='seedwell --state DIR'` suits every command. */
static int run_with(const cli_command *command, char **leading, char **words, char **end)
{
    char **argv = calloc((size_t)(end - leading) + 1, sizeof *argv), **to = argv;
    if (!argv) {
        cli_warn("out of memory");
        return CLI_EXIT_FAILURE;
    }
    words += strchr(command->name, ' ') != NULL;
    *to++ = *words++;
    for (int size; (size = leading_option_size(leading)); leading += size)
        if (options_find(command, *leading))
            to = mempcpy(to, leading, size * sizeof *to);
    to = mempcpy(to, words, (size_t)(end - words) * sizeof *to);
    int code = run(command, (int)(to - argv), argv);
    free(argv);
    return code;
}

/* `words` name no command. */
static int explain(char **words, bool help)
{
    bool is_family = *words && command_starting(groups, *words);
    help = help || (is_family && asks_for_help(words[1]));
    if (*words && **words == '-') {
        cli_warn("no option '%s' may stand before the command%s", *words,
                 suggest_option(&options_before_command, *words).text);
    } else if (*words && !is_family) {
        suggestion near = suggest_command(groups, words[0], words[1]);
        cli_warn("no command '%s'%s", *words,
                 *near.text ? near.text : "; 'seedwell --help' lists them");
    } else {
        if (!help && *words && words[1] && *words[1] != '-')
            cli_warn("no command '%s %s'%s", words[0], words[1],
                     suggest_command(groups, words[0], words[1]).text);
        help_overview(help ? stdout : stderr, groups, *words);
        if (help)
            return exit_code_of(standard_streams_flush);
    }
    return CLI_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (exit_code_of(standard_streams_reserve))
        return CLI_EXIT_FAILURE;
    char **words = argv + 1;
    for (int size; (size = leading_option_size(words));)
        words += size;
    bool help = asks_for_help(*words);
    words += help;
    const cli_command *command = *words ? command_find(groups, words) : NULL;
    if (command && !help)
        return run_with(command, argv + 1, words, argv + argc);
    if (command)
        help_command(command);
    else if (*words && !strcmp(*words, "--version"))
        puts("seedwell " SW_VERSION);
    else if (*words && !strcmp(*words, "__complete"))
        complete_words(groups, words + 1);
    else
        return explain(words, help);
    return exit_code_of(standard_streams_flush);
}

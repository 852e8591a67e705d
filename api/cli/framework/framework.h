/* What the framework's own files share. Commands need only cli.h. */
#ifndef SW_API_CLI_FRAMEWORK_FRAMEWORK_H
#define SW_API_CLI_FRAMEWORK_FRAMEWORK_H

#include "api/cli/framework/cli.h"
#include "generator/base/buffer.h"

typedef struct cli_given {
    const cli_option *option;
    buffer values; /* pointers to text, in the order typed, and then NULL */
} cli_given;

struct cli {
    const cli_command *command;
    cli_given given[CLI_MAX_OPTIONS + 1]; /* ended by a NULL option */
    char **arguments;
    int exit_code; /* 0 unless cli_exit_with chose one */

    sw_client *client;
    sw_request request;
    uint32_t state_index;
    char *answer;
};

/* Lists the command's own options and then the shared ones, and returns how many there are. */
size_t options_of(const cli_command *command, const cli_option *out[CLI_MAX_OPTIONS]);

/* The command's option that `word` spells out, as "--name" or "--name=value", or NULL. */
const cli_option *options_find(const cli_command *command, const char *word);

/* A command that has just the options which may stand before any command's name. */
extern const cli_command options_before_command;

/* Fills `given` and `arguments`. argv[0] is the last word of the command's name. */
sw_status options_parse(cli *c, int argc, char **argv, sw_error *error);
void options_release(cli *c);

/* With a `first_word`, only the commands that start with it. */
void help_overview(FILE *stream, const cli_group *groups, const char *first_word);
void help_command(const cli_command *command);

/* True if `name` is `word`, or starts with it and a space. */
bool name_starts_with(const char *name, const char *word);

#define FOR_EACH_COMMAND(command, groups)                               \
    for (const cli_group *group = (groups); group; group = group->next) \
        for (const cli_command *(command) = group->commands; (command)->name; (command)++)

/* The command that `words` start with, and the first whose name starts with `word`; or NULL. */
const cli_command *command_find(const cli_group *groups, char **words);
const cli_command *command_starting(const cli_group *groups, const char *word);

/* The end of a message, such as "; did you mean 'plan'?". It is empty if nothing is near. */
typedef struct suggestion {
    char text[160];
} suggestion;

/* `second` may be NULL. */
suggestion suggest_command(const cli_group *groups, const char *first, const char *second);
suggestion suggest_option(const cli_command *command, const char *typed);

/* Prints what the last of `words` could become: a word, a tab and its meaning on each line. */
void complete_words(const cli_group *groups, char **words);

/* Rewrites the message of SW_NOT_FOUND if the command's name belongs to another kind of thing. */
void namesake_explain(const cli *c, sw_error *error);

#endif

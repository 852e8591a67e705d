/* Help, printed from the command table. */
#include "api/cli/framework/framework.h"

#include <string.h>

void help_overview(FILE *stream, const cli_group *groups, const char *first_word)
{
    fputs("usage: seedwell COMMAND [ARGUMENT...] [OPTION...]\n", stream);
    const char *title = "";
    for (const cli_group *group = groups; group; group = group->next)
        for (const cli_command *command = group->commands; command->name; command++) {
            if (first_word && !name_starts_with(command->name, first_word))
                continue;
            if (strcmp(title, group->title) != 0)
                fprintf(stream, "\n%s\n", title = group->title);
            fprintf(stream, "  %-16s%s\n", command->name, command->summary);
        }
    fputs("\n'seedwell COMMAND --help' lists a command's options.\n", stream);
}

static void print_examples(const char *lines)
{
    puts(strchr(lines, '\n') ? "\nExamples:" : "\nExample:");
    for (size_t size; (size = strcspn(lines, "\n")); lines += size + !!lines[size])
        printf("  %.*s\n", (int)size, lines);
}

void help_command(const cli_command *command)
{
    const cli_option *options[CLI_MAX_OPTIONS];
    size_t count = options_of(command, options);
    bool wraps = command->shared & CLI_WRAPS;

    printf("usage: seedwell %s", command->name);
    if (command->arguments && !wraps)
        printf(" %s", command->arguments);
    for (size_t i = 0; i < count; i++)
        if (options[i]->flags & CLI_REQUIRED)
            printf(" --%s %s", options[i]->name, options[i]->value);
    printf(" [OPTION...]");
    if (wraps)
        printf(" -- %s", command->arguments);
    printf("\n%s\n\n", command->summary);

    for (size_t i = 0; i < count; i++) {
        char left[64];
        snprintf(left, sizeof left, "--%s %s", options[i]->name,
                 options[i]->value ? options[i]->value : "");
        printf("  %-24s %s\n", left, options[i]->help);
    }
    if (command->more_help) {
        putchar('\n');
        command->more_help();
    }
    print_examples(command->examples);
}

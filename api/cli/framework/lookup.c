/* Finding a command by its name, which is one word or two. */
#include "api/cli/framework/framework.h"

#include <string.h>

bool name_starts_with(const char *name, const char *word)
{
    size_t size = strlen(word);
    return !strncmp(name, word, size) && (name[size] == ' ' || !name[size]);
}

const cli_command *command_starting(const cli_group *groups, const char *word)
{
    FOR_EACH_COMMAND (command, groups)
        if (name_starts_with(command->name, word))
            return command;
    return NULL;
}

const cli_command *command_find(const cli_group *groups, char **words)
{
    FOR_EACH_COMMAND (command, groups) {
        if (strchr(words[0], ' ') || !name_starts_with(command->name, words[0]))
            continue;
        const char *rest = command->name + strlen(words[0]);
        if (!*rest || (words[1] && !strcmp(rest + 1, words[1])))
            return command;
    }
    return NULL;
}

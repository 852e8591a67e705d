/* Shell completion. Each shell's script hands the words so far to `seedwell __complete`, which
 * answers from the command table. Where that has nothing to offer, the shell offers files. */
#include "api/cli/framework/framework.h"

#include <string.h>

/* `size` bytes of `word` after `lead`, if they start as `typed` does. */
static void offer(const char *typed, const char *lead, const char *word, size_t size,
                  const char *help)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%.*s", lead, (int)size, word);
    if (!strncmp(whole, typed, strlen(typed)))
        printf("%s\t%s\n", whole, help);
}

/* Help writes a choice of words as "a|b" or "[a|b]". */
static void offer_choices(const char *typed, const char *usage)
{
    if (!usage || !strchr(usage, '|') || usage[strspn(usage, "abcdefghijklmnopqrstuvwxyz|[]")])
        return;
    for (size_t size; (size = strcspn(usage += strspn(usage, "[|"), "|]")); usage += size)
        offer(typed, "", usage, size, "");
}

static void offer_commands(const cli_group *groups, const char *family, const char *typed)
{
    FOR_EACH_COMMAND (command, groups) {
        const char *name = command->name;
        size_t size = strcspn(name, " ");
        char first[32];
        snprintf(first, sizeof first, "%.*s", (int)size, name);
        if (family && name[size] && !strcmp(first, family))
            offer(typed, "", name + size + 1, strlen(name + size + 1), command->summary);
        else if (!family && command == command_starting(groups, first))
            offer(typed, "", name, size, name[size] ? "" : command->summary);
    }
}

/* Passes over the options at `*words`, short of the last word. Returns the one whose value that
 * last word is, or NULL. */
static const cli_option *skip_options(const cli_command *command, char ***words)
{
    for (char **at = *words; at[1] && **at == '-' && strcmp(*at, "--") != 0; *words = ++at) {
        const cli_option *option = options_find(command, *at);
        if (!option || !option->value || strchr(*at, '='))
            continue;
        at += at[2] && !strcmp(at[1], "="); /* bash makes a word of it */
        if (!(++at)[1])
            return option;
    }
    return NULL;
}

static void offer_options(const cli_command *command, const char *typed)
{
    const cli_option *options[CLI_MAX_OPTIONS];
    for (size_t i = 0, count = options_of(command, options); i < count; i++)
        offer(typed, "--", options[i]->name, strlen(options[i]->name), options[i]->help);
}

static void complete_arguments(const cli_command *command, char **words, const char *typed)
{
    for (size_t given = 0;; given++, words++) {
        const cli_option *option = skip_options(command, &words);
        if (option)
            offer_choices(typed, option->value);
        else if (!words[1] && *typed == '-')
            offer_options(command, typed);
        else if (!words[1] && !given)
            offer_choices(typed, command->arguments);
        if (option || !words[1] || !strcmp(*words, "--") || command->shared & CLI_WRAPS)
            return;
    }
}

void complete_words(const cli_group *groups, char **words)
{
    const char *typed = NULL;
    for (char **at = words; *at; at++)
        typed = *at;
    if (!typed || skip_options(&options_before_command, &words))
        return;
    words += words[1] && !strcmp(*words, "help");
    if (!words[1] && *typed == '-') {
        offer_options(&options_before_command, typed);
    } else if (!words[1]) {
        offer_commands(groups, NULL, typed);
    } else {
        const cli_command *command = command_find(groups, words);
        bool has_two_words = command && strchr(command->name, ' ');
        if (command && words[1 + has_two_words])
            complete_arguments(command, words + 1 + has_two_words, typed);
        else if (!words[2])
            offer_commands(groups, *words, typed);
    }
}

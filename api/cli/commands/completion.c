/* seedwell completion: the scripts that connect a shell to framework/complete.c. */
#include "api/cli/framework/cli.h"

#include <string.h>

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_seedwell() {\n"
             "    local word _\n"
             "    COMPREPLY=()\n"
             "    while IFS=$'\\t' read -r word _; do\n"
             "        COMPREPLY+=(\"$word\")\n"
             "    done < <(\"${1/#\\~/$HOME}\" __complete \"${COMP_WORDS[@]:1:COMP_CWORD-1}\" "
             "\"$2\" 2>/dev/null)\n"
             "}\n"
             "complete -o default -F _seedwell seedwell\n"},
    {"zsh",
     "#compdef seedwell\n"
     "_seedwell() {\n"
     "    local -a offers\n"
     "    offers=(${(f)\"$(${~words[1]} __complete \"${(@)words[2,CURRENT-1]}\" \"$PREFIX\" "
     "2>/dev/null)\"})\n"
     "    offers=(${${offers/$'\\t'/:}%:})\n"
     "    _describe seedwell offers || { compset -P '--*='; _files }\n"
     "}\n"
     "if [[ $funcstack[1] == _seedwell ]]; then _seedwell; else compdef _seedwell seedwell; fi\n"},
    {"fish",
     "function __seedwell_offers\n"
     "    set -l words (commandline -opc)\n"
     "    set -l typed (commandline -ct)\n"
     "    set -l program (string replace -r '^~' $HOME -- $words[1])\n"
     "    $program __complete $words[2..] \"$typed\" 2>/dev/null | string match -e ''\n"
     "end\n"
     "complete -c seedwell -f -n '__seedwell_offers >/dev/null' -a '(__seedwell_offers)'\n"},
};

static sw_status print_script(cli *c, sw_error *error)
{
    const char *shell = cli_arguments(c)[0];
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++)
        if (!strcmp(shell, scripts[i].shell)) {
            fputs(scripts[i].script, stdout);
            return SW_OK;
        }
    return cli_misuse(c, error, "there is completion for bash, zsh and fish, but not for '%s'",
                      shell);
}

static const cli_command commands[] = {
    {"completion", "bash|zsh|fish", "Print the script that lets a shell complete these commands", 1,
     1, 0, NULL, print_script, NULL,
     "source <(seedwell completion bash)\n"
     "seedwell completion fish | source"},
    {0},
};

CLI_GROUP("Your shell", 60, commands)

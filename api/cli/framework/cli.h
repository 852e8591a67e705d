/* What a command of `seedwell` is, and what the framework does for it.
 *
 * A file in commands/ lists its commands and names them in CLI_GROUP. The framework parses the
 * options, prints help, and turns the status that a command returns into a message and an exit
 * code. Commands only translate: whatever else they need belongs in the library. */
#ifndef SW_API_CLI_FRAMEWORK_CLI_H
#define SW_API_CLI_FRAMEWORK_CLI_H

#include "generator/base/fail.h"

#include <seedwell/generator.h>

#include <jansson.h>
#include <stdio.h>

typedef struct cli cli;

/* ---- Declaring commands ---- */

typedef struct cli_option {
    const char *name;  /* without the dashes; NULL ends a list */
    const char *value; /* what help calls its value, or NULL for a flag; shells complete "a|b" */
    const char *help;
    unsigned flags;
} cli_option;

enum {
    CLI_REQUIRED = 1,
    CLI_REPEATS = 2, /* otherwise, giving an option twice is an error */
    CLI_WRITES = 4,  /* it names a file to write, which may not be one of Seedwell's own */
    CLI_REPORTS = 8 | CLI_WRITES /* nor a file that anything else on the command line names */
};

/* Options that many commands share. Every command takes --json and --help. */
enum {
    CLI_CONNECTS = 1,    /* --url, --state, --ca-file and --timeout, for cli_client */
    CLI_KEY = 2,         /* --key, for cli_request */
    CLI_REUSE = 4,       /* --reuse, likewise */
    CLI_STATE_INDEX = 8, /* --state-index, likewise */
    CLI_WRAPS = 16,      /* options end at the first argument, which starts another command */
    CLI_ONLINE = 32 | CLI_CONNECTS, /* the framework makes the client first, for cli_online */
    CLI_OF_GENERATOR = 64, /* the first argument is one that must exist: if a plan or a pool has */
    CLI_OF_POOL = 128      /* that name instead, the message says so */
};

enum {
    CLI_MAX_OPTIONS = 128, /* of one command, with the shared ones */
    CLI_MANY = 1 << 30
};

typedef struct cli_command {
    const char *name;      /* one word or two; NULL ends a list */
    const char *arguments; /* for help, such as "NAME [FILE...]" */
    const char *summary;   /* one line */
    int min_arguments, max_arguments;
    unsigned shared;
    const cli_option *options;
    sw_status (*run)(cli *c, sw_error *error);
    void (*more_help)(void); /* may be NULL */
    /* At least one, for --help and the man page, with a newline between two. Each is a line for the
     * shell that holds "seedwell NAME", or a remark that starts with '#'. */
    const char *examples;
} cli_command;

typedef struct cli_group {
    const char *title;
    int rank; /* help lists the groups from the lowest rank up */
    const cli_command *commands;
    struct cli_group *next;
} cli_group;

void cli_add_group(cli_group *group);

#define CLI_GROUP(title, rank, commands)                        \
    __attribute__((constructor)) static void add_group(void)    \
    {                                                           \
        static cli_group group = {title, rank, commands, NULL}; \
        cli_add_group(&group);                                  \
    }

#define CLI_OPTIONS(...) ((const cli_option[]){__VA_ARGS__, {0}})

/* ---- Reading the command line ---- */

/* The arguments that are not options, with NULL after the last. */
char **cli_arguments(const cli *c);

/* An option's value, or NULL if it was not given. A flag's value is "". */
const char *cli_text(const cli *c, const char *option);
bool cli_has(const cli *c, const char *option);

/* The values of an option that has CLI_REPEATS, as typed, with NULL after the last. They last as
 * long as the command. */
typedef struct cli_values {
    const char *const *each;
    size_t count;
} cli_values;

cli_values cli_texts(const cli *c, const char *option);

/* Reads a whole number up to `most`; anything else is a cli_misuse. `*out` is left alone if the
 * option was not given. */
sw_status cli_u64(cli *c, const char *option, uint64_t most, uint64_t *out, sw_error *error);
sw_status cli_parse_u64(cli *c, const char *what, const char *text, uint64_t most, uint64_t *out,
                        sw_error *error);

/* cli_u64, from `least` up. */
sw_status cli_u64_from(cli *c, const char *option, uint64_t least, uint64_t most, uint64_t *out,
                       sw_error *error);

/* The text of a file, or of standard input for "-". The caller frees it. */
sw_status cli_read_text(const char *path, char **out, sw_error *error);

/* Fails for a mistake in the command line: exit code 2, and a pointer to --help. */
#define cli_misuse(c, error, ...) \
    (cli_exit_with((c), CLI_EXIT_USAGE), sw_fail(error, SW_INVALID, __VA_ARGS__))

/* Passes on the status of a call that read what was typed, and makes SW_INVALID a cli_misuse. */
sw_status cli_parsed(cli *c, sw_status status);

enum {
    CLI_EXIT_FAILURE = 1,
    CLI_EXIT_USAGE = 2,
    CLI_EXIT_RETRY = 75
};

/* Overrides the exit code that the command's status would give. */
void cli_exit_with(cli *c, int code);

/* ---- Talking to the daemon ---- */

/* Made on first use, and freed by the framework. */
sw_status cli_client(cli *c, sw_client **out, sw_error *error);

/* The client of a CLI_ONLINE command. */
sw_client *cli_online(const cli *c);

/* --key, --reuse and --state-index. The framework keeps the answer of the last call that was given
 * it.
 */
const sw_request *cli_request(cli *c);

/* Warns, if `restore` is not 0, that `what` may have had other numbers before a restore, and, if
 * there is a reason for `reuse`, that the numbers may be repeats. */
void cli_warn_of_repeats(const char *what, uint32_t restore, const char *reuse);
void cli_warn_of_grant(const cli *c, uint32_t restore, const char *reuse);

/* These take a grant as cli_request says, and warn if its numbers were handed out before. */
sw_status cli_grant(cli *c, const char *generator, uint64_t increment, sw_grant *out,
                    sw_error *error);
sw_status cli_engine_grant(cli *c, const char *generator, uint64_t count, sw_engine_grant *out,
                           sw_error *error);

/* ---- Printing ---- */

bool cli_wants_json(const cli *c);

/* As fprintf, but control characters other than newlines in `format` itself come out as escapes, so
 * that users' text cannot steer a terminal. */
void cli_print(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "seedwell: " and one line on standard error. */
void cli_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A 64-bit value as JSON output gives it: a decimal string. */
json_t *cli_json_u64(uint64_t value);

/* Prints an object as one line of JSON under --json, and else as a field to a line. It takes over
 * the reference, and NULL means that memory ran out, so pass it the result of json_pack. */
sw_status cli_show(const cli *c, json_t *object, sw_error *error);

/* cli_show for the last answer to cli_request. People see `fields`, a list with spaces between. */
sw_status cli_show_answer(cli *c, const char *fields, sw_error *error);

/* These print one element of a list, or one record of the ledger, on a line. */
sw_status cli_show_subject(const cli *c, const char *json, sw_error *error);
sw_status cli_show_record(const cli *c, const char *json, sw_error *error);

#endif

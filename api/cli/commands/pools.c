/* Commands for pools, and for the seeds of earlier work. */
#include "api/cli/framework/cli.h"

#include "api/cli/commands/lists.h"
#include "api/cli/framework/progress.h"
#include "generator/model/pool.h"

#include <seedwell/exclusions.h>
#include <seedwell/plan.h>
#include <seedwell/seeds.h>

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sw_status show_pool(cli *c, sw_error *error)
{
    return cli_show_answer(c, "name low high size position sealed record", error);
}

static sw_status create(cli *c, sw_error *error)
{
    uint64_t low = 0, high = 0;
    RETURN_IF_ERROR(cli_u64(c, "low", NAMED_POOL_END - 1, &low, error));
    RETURN_IF_ERROR(cli_u64_from(c, "high", 1, NAMED_POOL_END, &high, error));
    RETURN_IF_ERROR(
        sw_pool_create(cli_online(c), cli_arguments(c)[0], low, high, cli_request(c), error));
    return show_pool(c, error);
}

static sw_status show(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(sw_pool_get(cli_online(c), cli_arguments(c)[0], cli_request(c), NULL, error));
    return show_pool(c, error);
}

static sw_status list(cli *c, sw_error *error)
{
    return lists_show(c, "pools", error);
}

typedef struct seed_file {
    sw_seeds seeds;
    char source[SW_MESSAGE_BYTES];
} seed_file;

static sw_status read_seeds(cli *c, const char *path, seed_file *out, sw_error *error)
{
    /* Somebody may be typing them. */
    if (strcmp(path, "-") != 0 || !isatty(STDIN_FILENO))
        stopwatch_start("reading seeds");
    sw_status status =
        sw_seeds_read_with_source(path, cli_text(c, "column"), &out->seeds, out->source, error);
    stopwatch_stop();
    if (!status)
        cli_warn("%s", out->source);
    return status;
}

static void report_interruption(int number)
{
    static const char message[] =
        "seedwell: interrupted, perhaps with only some of the seeds excluded. Plans that could get "
        "the others are refused until you run this again, or 'seedwell pool abandon'\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that the caller ignores stays ignored. */
static void on_interruption(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static sw_status exclude(cli *c, sw_error *error)
{
    seed_file file = {0};
    sw_exclusions result;
    sw_status status = read_seeds(c, cli_arguments(c)[1], &file, error);
    terminal_meter shown;
    sw_meter meter = meter_start(&shown, "excluding");
    on_interruption(report_interruption);
    if (!status)
        status = sw_pool_exclude_with_meter(cli_online(c), cli_arguments(c)[0], file.seeds.values,
                                            file.seeds.count, cli_text(c, "reason"),
                                            cli_text(c, "key"), meter, &result, error);
    meter_stop(&shown);
    on_interruption(SIG_DFL);
    if (!status && result.clashes)
        cli_warn("seeds that had been handed out here already: %" PRIu64, result.clashes);
    if (!status)
        status =
            cli_show(c,
                     json_pack("{sI sI sI}", "seeds", (json_int_t)file.seeds.count, "excluded",
                               (json_int_t)result.excluded, "clashes", (json_int_t)result.clashes),
                     error);
    sw_seeds_free(&file.seeds);
    return status;
}

static sw_status abandon(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(sw_pool_abandon_exclusions(cli_online(c), cli_arguments(c)[0],
                                               cli_text(c, "reason"), cli_request(c), error));
    return cli_show_answer(c, "name reason record", error);
}

static sw_status read_modulus(cli *c, uint64_t *out, sw_error *error)
{
    uint64_t bits = 32;
    RETURN_IF_ERROR(cli_u64_from(c, "bits", 1, 64, &bits, error));
    *out = bits < 64 ? UINT64_C(1) << bits : 0;
    RETURN_IF_ERROR(cli_u64_from(c, "modulus", 1, UINT64_MAX, out, error));
    if (cli_has(c, "modulus") && cli_has(c, "bits"))
        return cli_misuse(c, error, "give either --bits or --modulus");
    return SW_OK;
}

/* There may be millions of repeats, so they are printed as they come and not built into a tree. */
static void report(const cli *c, const seed_file *file, const sw_repeat *repeats, size_t found,
                   uint64_t modulus)
{
    bool json = cli_wants_json(c);
    size_t duplicates = 0;
    const sw_seeds *seeds = &file->seeds;
    if (json) {
        json_t *source = json_string(file->source);
        printf("{\"source\":");
        json_dumpf(source, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        json_decref(source);
        printf(",\"repeats\":[");
    }
    for (size_t i = 0; i < found; i++) {
        uint64_t seed = seeds->values[repeats[i].later], other = seeds->values[repeats[i].earlier];
        uint32_t line = seeds->lines[repeats[i].later];
        uint32_t other_line = seeds->lines[repeats[i].earlier];
        duplicates += seed == other;
        if (json)
            printf("%s{\"line\":%" PRIu32 ",\"seed\":\"%" PRIu64 "\",\"earlier_line\":%" PRIu32
                   ",\"earlier_seed\":\"%" PRIu64 "\"}",
                   i ? "," : "", line, seed, other_line, other);
        else if (seed == other)
            printf("line %" PRIu32 ": %" PRIu64 " is also on line %" PRIu32 "\n", line, seed,
                   other_line);
        else
            printf("line %" PRIu32 ": %" PRIu64 " clashes with %" PRIu64 " on line %" PRIu32
                   ": both become %" PRIu64 "\n",
                   line, seed, other, other_line, modulus ? seed % modulus : seed);
    }
    printf(json ? "],\"seeds\":%zu,\"duplicates\":%zu,\"clashes\":%zu}\n"
                : "seeds: %zu, duplicates: %zu, clashes after truncation: %zu\n",
           seeds->count, duplicates, found - duplicates);
}

static sw_status check(cli *c, sw_error *error)
{
    uint64_t modulus;
    seed_file file = {0};
    sw_repeat *repeats = NULL;
    size_t found = 0;
    sw_status status = read_modulus(c, &modulus, error);
    if (!status)
        status = read_seeds(c, cli_arguments(c)[0], &file, error);
    stopwatch_start("comparing seeds");
    if (!status)
        status =
            sw_seeds_check(file.seeds.values, file.seeds.count, modulus, &repeats, &found, error);
    stopwatch_stop();
    if (!status)
        report(c, &file, repeats, found, modulus);
    if (found)
        cli_exit_with(c, CLI_EXIT_FAILURE);
    free(repeats);
    sw_seeds_free(&file.seeds);
    return status;
}

#define COLUMN_OPTION                                                                           \
    {                                                                                           \
        "column", "C[,C...]", "headings, keys, numbers from 1, or all (the one called seed)", 0 \
    }

static const cli_command commands[] = {
    {"pool create", "NAME", "Make a pool of seeds as narrow as a program needs", 1, 1,
     CLI_ONLINE | CLI_KEY | CLI_REUSE,
     CLI_OPTIONS({"low", "L", "the smallest seed", CLI_REQUIRED},
                 {"high", "H", "one more than the largest; at most 2^31", CLI_REQUIRED}),
     create, NULL, "seedwell pool create small --low 1 --high 900000000"},
    {"pool list", NULL, "List the pools", 0, 0, CLI_ONLINE, CLI_OPTIONS(PREFIX_OPTION), list, NULL,
     "seedwell pool list"},
    {"pool show", "NAME", "Print a pool's interval and how much of it is spent", 1, 1,
     CLI_ONLINE | CLI_OF_POOL, NULL, show, NULL, "seedwell pool show default"},
    {"pool exclude", "NAME FILE", "Keep a pool from issuing the seeds in a file", 2, 2,
     CLI_ONLINE | CLI_OF_POOL | CLI_KEY,
     CLI_OPTIONS({"reason", "TEXT", "where they come from", CLI_REQUIRED}, COLUMN_OPTION), exclude,
     NULL, "seedwell pool exclude default old-seeds.csv --reason 'last year of runs'"},
    {"pool abandon", "NAME", "Give up an exclusion that was cut short, so that plans go on", 1, 1,
     CLI_ONLINE | CLI_OF_POOL | CLI_KEY,
     CLI_OPTIONS({"reason", "TEXT", "why the rest of its seeds may be issued", CLI_REQUIRED}),
     abandon, NULL, "seedwell pool abandon default --reason 'the file was the wrong one'"},
    {"check", "FILE", "Find duplicates and clashes in a file of seeds", 1, 1, 0,
     CLI_OPTIONS({"bits", "N", "how many low bits the program keeps (32)", 0},
                 {"modulus", "M", "or what it reduces a seed by", 0}, COLUMN_OPTION),
     check, NULL,
     "seedwell check old-seeds.csv --bits 31\n"
     "seedwell check runs.jsonl --column data_seed,model_seed"},
    {0},
};

CLI_GROUP("Pools", 25, commands)

/* Commands for generators and their states. */
#include "api/cli/framework/cli.h"

#include <seedwell/names.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *generator(const cli *c)
{
    return cli_arguments(c)[0];
}

typedef sw_status seeder(sw_client *client, const char *generator, const uint64_t *seed,
                         const sw_request *request, uint64_t *out, sw_error *error);

static sw_status seed_with(seeder *send, cli *c, sw_error *error)
{
    uint64_t seed = 0;
    RETURN_IF_ERROR(cli_u64(c, "seed", UINT64_MAX, &seed, error));
    RETURN_IF_ERROR(send(cli_online(c), generator(c), cli_has(c, "seed") ? &seed : NULL,
                         cli_request(c), NULL, error));
    return cli_show_answer(c, "name device seed offset state_index reuse record", error);
}

static sw_status create(cli *c, sw_error *error)
{
    const char *source = cli_text(c, "replay-of");
    if (!source)
        return seed_with(sw_generator_create, c, error);
    if (cli_has(c, "seed"))
        return cli_misuse(c, error, "give either --seed or --replay-of");
    RETURN_IF_ERROR(
        sw_generator_replay(cli_online(c), generator(c), source, cli_request(c), error));
    return cli_show_answer(c, "name device replay_of reuse record", error);
}

static sw_status reseed(cli *c, sw_error *error)
{
    return seed_with(sw_generator_seed, c, error);
}

static sw_status show(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(sw_generator_get(cli_online(c), generator(c), cli_request(c), NULL, error));
    return cli_show_answer(
        c, "name device seed offset draws state_index states retired sealed reuse", error);
}

static sw_status retire(cli *c, sw_error *error)
{
    RETURN_IF_ERROR(sw_generator_retire(cli_online(c), generator(c), cli_request(c), error));
    return cli_show_answer(c, "kind name device record", error);
}

static sw_status show_listed(const cli *c, const char *key, const sw_grant *g, sw_error *error)
{
    if (!cli_wants_json(c)) {
        cli_print(stdout, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", g->seed,
                  g->offset, g->increment, g->record, key);
        return SW_OK;
    }
    json_t *row = json_pack(
        "{ss so so so so ss* so*}", "key", key, "seed", json_sprintf("%" PRIu64, g->seed), "offset",
        json_sprintf("%" PRIu64, g->offset), "increment", json_sprintf("%" PRIu64, g->increment),
        "record", json_sprintf("%" PRIu64, g->record), "reuse", *g->reuse ? g->reuse : NULL,
        "restore", g->restore ? json_integer(g->restore) : NULL);
    return cli_show(c, row, error);
}

static sw_status grant_list(cli *c, uint64_t increment, const sw_names *keys, sw_error *error)
{
    sw_grant *grants = calloc(keys->count, sizeof *grants);
    if (!grants)
        return sw_fail_no_memory(error);
    sw_request request = {.state_index = cli_request(c)->state_index};
    sw_status status = sw_grants_take(cli_online(c), generator(c), increment, keys->names,
                                      keys->count, &request, grants, error);
    const char *reuse = "";
    uint32_t restore = 0;
    for (size_t i = 0; i < keys->count && !status; i++) {
        if (*grants[i].reuse && strcmp(grants[i].reuse, reuse) != 0)
            cli_warn_of_repeats(NULL, 0, reuse = grants[i].reuse);
        restore |= grants[i].restore;
        status = show_listed(c, keys->names[i], &grants[i], error);
    }
    cli_warn_of_repeats("one of these keys", restore, NULL);
    free(grants);
    return status;
}

static sw_status grant(cli *c, sw_error *error)
{
    uint64_t increment = 0;
    RETURN_IF_ERROR(cli_u64(c, "increment", UINT64_MAX, &increment, error));
    if (cli_has(c, "keys")) {
        if (cli_has(c, "key"))
            return cli_misuse(c, error, "give either --key or --keys");
        sw_names *keys;
        RETURN_IF_ERROR(sw_names_read(cli_text(c, "keys"), "lines", &keys, error));
        cli_warn("%s", keys->source);
        sw_status status = grant_list(c, increment, keys, error);
        sw_names_free(keys);
        return status;
    }
    RETURN_IF_ERROR(cli_grant(c, generator(c), increment, &(sw_grant){0}, error));
    return cli_show_answer(c, "seed offset increment record key reuse restore", error);
}

static sw_status engine_grant(cli *c, sw_error *error)
{
    uint64_t count = 0;
    RETURN_IF_ERROR(cli_u64(c, "count", UINT64_MAX, &count, error));
    RETURN_IF_ERROR(cli_engine_grant(c, generator(c), count, &(sw_engine_grant){0}, error));
    return cli_show_answer(c, "seed draws count record key reuse restore", error);
}

static sw_status random64(cli *c, sw_error *error)
{
    uint64_t count = 1;
    RETURN_IF_ERROR(cli_u64(c, "count", SW_MAX_RANDOM64, &count, error));
    uint64_t *values = calloc(count + 1, sizeof *values);
    if (!values)
        return sw_fail_no_memory(error);
    const sw_request *request = cli_request(c);
    sw_status status = sw_random64(cli_online(c), generator(c), count, request, values, error);
    json_t *answer = status ? NULL : json_loads(*request->answer, 0, NULL);
    cli_warn_of_grant(c, (uint32_t)json_integer_value(json_object_get(answer, "restore")),
                      json_string_value(json_object_get(answer, "reuse")));
    json_decref(answer);
    if (!status && cli_wants_json(c))
        status = cli_show_answer(c, "", error);
    else if (!status)
        for (size_t i = 0; i < count; i++)
            printf("%" PRIu64 "\n", values[i]);
    free(values);
    return status;
}

/* The index that was typed, or else the generator's current one. */
static sw_status find_index(cli *c, uint32_t *out, sw_error *error)
{
    const char *typed = cli_arguments(c)[1];
    uint64_t index = 0;
    sw_generator_info info = {0};
    sw_status status = typed ? cli_parse_u64(c, "the index", typed, UINT32_MAX, &index, error)
                             : sw_generator_get(cli_online(c), generator(c), NULL, &info, error);
    *out = typed ? (uint32_t)index : info.state_index;
    return status;
}

static sw_status read_state(cli *c, sw_state *out, sw_error *error)
{
    const char *path = cli_text(c, "file");
    bool has_position = cli_has(c, "offset") || cli_has(c, "draws");
    if (path ? cli_has(c, "seed") || has_position : !cli_has(c, "seed"))
        return cli_misuse(c, error, "give either --file, or --seed with any --offset and --draws");
    if (path) {
        char *text = NULL;
        sw_status status = cli_read_text(path, &text, error);
        if (!status && (status = sw_state_parse(text, out, error)))
            error_set(error, status, "%s: %s", path, error->message);
        free(text);
        return status;
    }
    *out = (sw_state){.has_draws = cli_has(c, "draws")};
    RETURN_IF_ERROR(cli_u64(c, "seed", UINT64_MAX, &out->seed, error));
    RETURN_IF_ERROR(cli_u64(c, "offset", UINT64_MAX, &out->offset, error));
    return cli_u64(c, "draws", UINT64_MAX, &out->draws, error);
}

static sw_status show_state(cli *c, sw_error *error)
{
    return cli_show_answer(c, "state_index seed offset draws reuse record", error);
}

static sw_status state_show(cli *c, sw_error *error)
{
    uint32_t index;
    RETURN_IF_ERROR(find_index(c, &index, error));
    RETURN_IF_ERROR(sw_state_get(cli_online(c), generator(c), index, cli_request(c), NULL, error));
    return show_state(c, error);
}

static sw_status state_set(cli *c, sw_error *error)
{
    uint32_t index;
    sw_state state;
    RETURN_IF_ERROR(read_state(c, &state, error));
    RETURN_IF_ERROR(find_index(c, &index, error));
    RETURN_IF_ERROR(
        sw_state_set(cli_online(c), generator(c), index, &state, cli_request(c), error));
    return show_state(c, error);
}

static sw_status state_register(cli *c, sw_error *error)
{
    bool given =
        cli_has(c, "file") || cli_has(c, "seed") || cli_has(c, "offset") || cli_has(c, "draws");
    sw_state state;
    if (given)
        RETURN_IF_ERROR(read_state(c, &state, error));
    RETURN_IF_ERROR(sw_state_register(cli_online(c), generator(c), given ? &state : NULL,
                                      cli_request(c), NULL, error));
    return show_state(c, error);
}

static sw_status state_switch(cli *c, sw_error *error)
{
    uint32_t index;
    RETURN_IF_ERROR(find_index(c, &index, error));
    RETURN_IF_ERROR(sw_state_switch(cli_online(c), generator(c), index, cli_request(c), error));
    return show_state(c, error);
}

static const cli_option seed_options[] = {
    {"seed", "S", "use this seed instead of a fresh one", 0},
    {0},
};

static const cli_option state_options[] = {
    {"seed", "S", "the state's seed", 0},
    {"offset", "O", "its Philox offset (0)", 0},
    {"draws", "N", "how far its engine has drawn (0)", 0},
    {"file", "FILE", "a whole state, engine included, from 'state show --json'", 0},
    {0},
};

#define GENERATOR "NAME[/DEVICE]"

enum {
    READS = CLI_ONLINE | CLI_OF_GENERATOR,
    CHANGES = READS | CLI_KEY,
    GRANTS = CHANGES | CLI_STATE_INDEX
};

static const cli_command commands[] = {
    {"create", GENERATOR, "Make a generator", 1, 1, CLI_ONLINE | CLI_KEY | CLI_REUSE,
     CLI_OPTIONS({"seed", "S", "this seed, and not a fresh one", 0},
                 {"replay-of", "NAME", "answer each key as that generator did; needs --reuse", 0}),
     create, NULL,
     "seedwell create train/cuda:0\n"
     "seedwell create check --replay-of train --reuse 'validating the port'"},
    {"show", GENERATOR, "Print a generator's seed, offset and state index", 1, 1, READS, NULL, show,
     NULL, "seedwell show train"},
    {"grant", GENERATOR, "Take the next Philox offsets", 1, 1, GRANTS,
     CLI_OPTIONS({"increment", "N", "how many; a native draw takes 4", CLI_REQUIRED},
                 {"keys", "FILE", "a grant for each line's key; - is standard input", 0}),
     grant, NULL,
     "seedwell grant train --increment 4000 --key epoch-3\n"
     "seedwell grant train --increment 4 --keys samples.txt"},
    {"engine-grant", GENERATOR, "Take the next run of mt19937_64 draws", 1, 1, GRANTS,
     CLI_OPTIONS({"count", "N", "how many", CLI_REQUIRED}), engine_grant, NULL,
     "seedwell engine-grant train --count 1000"},
    {"random64", GENERATOR, "Print the engine's next 64-bit values", 1, 1, GRANTS,
     CLI_OPTIONS({"count", "N", "how many (1)", 0}), random64, NULL,
     "seedwell random64 train --count 8"},
    {"seed", GENERATOR, "Reseed a generator", 1, 1, GRANTS | CLI_REUSE, seed_options, reseed, NULL,
     "seedwell seed train --seed 42 --reuse 'repeat the published run'"},
    {"retire", GENERATOR, "End a generator's grants for good", 1, 1, CHANGES, NULL, retire, NULL,
     "seedwell retire train"},
    {"state show", GENERATOR " [INDEX]", "Print a state; --json includes its engine", 1, 2, READS,
     NULL, state_show, NULL, "seedwell state show train 0 --json"},
    {"state set", GENERATOR " [INDEX]", "Replace a state", 1, 2, CHANGES | CLI_REUSE, state_options,
     state_set, NULL,
     "seedwell state set train --file state.json --reuse 'resume from a checkpoint'"},
    {"state register", GENERATOR, "Add a state, by default with a fresh seed, and switch to it", 1,
     1, CHANGES | CLI_REUSE, state_options, state_register, NULL, "seedwell state register train"},
    {"state switch", GENERATOR " INDEX", "Make another state the current one", 2, 2, CHANGES, NULL,
     state_switch, NULL, "seedwell state switch train 0"},
    {0},
};

CLI_GROUP("Generators", 30, commands)

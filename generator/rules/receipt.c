/* Taking receipts in, and flagging the suspect ones. */
#include "generator/model/receipt.h"
#include "generator/model/outcome.h"
#include "generator/model/stages.h"
#include "generator/rules/kinds.h"
#include "generator/rules/request_schema.h"

static sw_status check_outputs(span outputs, sw_error *error)
{
    if (outputs.size > OUTPUTS_BYTES)
        return sw_fail(error, SW_TOO_LARGE, "'outputs' is limited to %d bytes", OUTPUTS_BYTES);
    for (const char *output; (output = texts_next(&outputs));)
        if (!receipt_output_path(output))
            return sw_fail(error, SW_INVALID,
                           "each of 'outputs' is a SHA-256 in lower-case hexadecimal, two spaces "
                           "and a path, as sha256sum prints it");
    return SW_OK;
}

sw_status check_receipt(const record *r, sw_error *error)
{
    if (r->detail && strlen(r->detail) > DETAIL_BYTES)
        return sw_fail(error, SW_TOO_LARGE, "'detail' is limited to %d bytes", DETAIL_BYTES);
    if (RECORD_HAS(r, exit_status) == !!(r->present & DRAW_FIELDS))
        return sw_fail(error, SW_INVALID,
                       "a receipt has either 'exit_status', or 'offset', 'increment', 'address' "
                       "and 'digest'");
    if (r->exit_status > 255)
        return sw_fail(error, SW_INVALID, "'exit_status' must be from 0 to 255");
    if (r->present & (F(command) | F(outputs)) && !RECORD_HAS(r, exit_status))
        return sw_fail(error, SW_INVALID, "'command' and 'outputs' go with 'exit_status'");
    if (RECORD_HAS(r, command) && r->command.size != COMMAND_BYTES)
        return sw_fail(error, SW_INVALID, "'command' must be %d hexadecimal digits",
                       2 * COMMAND_BYTES);
    RETURN_IF_ERROR(check_outputs(r->outputs, error));
    return check_required(r, RECORD_HAS(r, exit_status) ? 0 : DRAW_FIELDS, error);
}

/* A run's receipts come in the order of their items and offsets. Filing neighbours together spares
 * each of them a page of its own in the commit. */
static uint64_t draw_owner(const subject *s, const record *receipt)
{
    uint64_t neighbourhood = receipt->item + (receipt->offset >> 10) * 0x9E3779B1;
    return (neighbourhood << 41 >> 1) ^ s->id;
}

/* The subject's first unflagged receipt for the same draw. */
static bool first_receipt(state_access *sa, const subject *s, const record *receipt, record *out)
{
    return indexes_lookup(sa, INDEX_DRAW, draw_owner(s, receipt), indexes_draw_position(receipt),
                          out);
}

/* The grant or the run that the receipt speaks of. A replay's runs took nothing from a pool. */
static bool find_source(state_access *sa, const subject *s, const record *receipt, record *out)
{
    if (s->kind != SUBJECT_PLAN)
        return receipt->grant <= s->links[0] && sa->read(sa, receipt->grant, out) &&
               receipt_is_within(receipt, out);
    return (indexes_planned_run(sa, s, receipt->item, out) && receipt_is_within(receipt, out)) ||
           (indexes_plan_of(sa, receipt->seed, out, &(uint64_t){0}, &(size_t){0}) &&
            receipt_is_within(receipt, out));
}

/* A suspect receipt is evidence, so it is flagged and kept, not refused. */
sw_status decide_receipt(rule_context *r)
{
    state_access *sa = r->state;
    record *receipt = r->result, source, earlier;
    record_copy_fields(receipt, r->request, ~F(key));
    if (!find_source(sa, r->subject, receipt, &source)) {
        RECORD_SET(receipt, flag, FLAG_OUTSIDE_GRANT);
        return SW_OK;
    }
    RECORD_SET(receipt, grant, source.record);
    size_t index;
    if (source.seed_names.size && run_gave(&source, receipt->item, receipt->seed, &index))
        RECORD_SET(receipt, seed_name, run_seed_name(&source, index));
    if (receipt->address && first_receipt(sa, r->subject, receipt, &earlier) &&
        strcmp(earlier.digest, receipt->digest) != 0)
        RECORD_SET(receipt, flag, FLAG_CONTRADICTS);
    return SW_OK;
}

/* Whether the item's last reroll of this seed, or of one before it, was of that seed alone. */
static bool must_run_in_order(state_access *sa, const subject *plan, uint64_t position,
                              size_t index)
{
    record reroll;
    for (uint64_t at = position - index; at <= position; at++)
        if (indexes_lookup(sa, INDEX_REROLL, plan->id, at, &reroll) && reroll.seed_name)
            return true;
    return false;
}

void index_receipt(state_access *sa, const subject *before, const record *r)
{
    index_entry entry;
    record run;
    if (r->flag)
        return;
    if (r->address) {
        uint64_t owner = draw_owner(before, r), position = indexes_draw_position(r);
        if (!indexes_get(sa, INDEX_DRAW, owner, position, &entry))
            indexes_add_entry(sa, INDEX_DRAW, owner, position, r);
        return;
    }
    size_t index;
    if (before->kind != SUBJECT_PLAN || !sa->read(sa, r->grant, &run) ||
        !run_gave(&run, r->item, r->seed, &index))
        return;
    /* A withdrawn seed counts for nothing, and a seed that has once succeeded stays done. */
    uint64_t position = r->item * run_width(&run) + index;
    if (indexes_get(sa, INDEX_REROLL, before->id, position, &entry) && entry.record != r->grant)
        return;
    bool has_run = indexes_get(sa, INDEX_EXIT, before->id, position, &entry);
    if (has_run && entry.values[0] == EXIT_STATUS_WITHDRAWN) {
        if (!r->exit_status)
            sa->index_put(
                sa,
                &(index_entry){INDEX_EXIT, before->id, position, r->record, {0, entry.values[1]}});
        return;
    }
    record success = {0};
    bool is_done = has_run && !entry.values[0];
    bool is_ordered = is_done && !r->exit_status && run.seed_names.size &&
                      must_run_in_order(sa, before, position, index);
    /* Otherwise only a receipt with a command can change anything. */
    if (is_ordered || (is_done && r->command.size && !entry.values[1]))
        sa->read(sa, entry.record, &success);
    else if (is_done)
        return;
    outcome_step step = outcome_fold(is_done ? &success : NULL, r);
    if (step == OUTCOME_REPLACED)
        entry = (index_entry){INDEX_EXIT, before->id, position, r->record, {r->exit_status}};
    else if (step == OUTCOME_CONFLICT && !entry.values[1])
        entry.values[1] = r->record;
    else if (is_ordered && stages_is_newer(&success, r))
        entry.record = r->record;
    else
        return;
    sa->index_put(sa, &entry);
}

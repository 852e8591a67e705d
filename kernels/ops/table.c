/* Looking things up by name. */
#include "generator/base/fail.h"
#include "generator/base/isa.h"
#include "kernels/core/kernel.h"

#include <string.h>
#include <strings.h>

static const op_family *const families[] = {
    &native_ops, &continuous_ops, &count_ops, &order_ops, &tensor_ops,
};

enum {
    FAMILY_COUNT = sizeof families / sizeof families[0]
};

size_t sw_op_count(void)
{
    size_t count = 0;
    for (int f = 0; f < FAMILY_COUNT; f++)
        count += families[f]->count;
    return count;
}

const sw_op *sw_op_at(size_t index)
{
    for (int f = 0; f < FAMILY_COUNT; index -= families[f++]->count)
        if (index < families[f]->count)
            return &families[f]->ops[index];
    return NULL;
}

const sw_op *sw_op_find(const char *name)
{
    const sw_op *op;
    for (size_t index = 0; (op = sw_op_at(index)); index++)
        if (!strcmp(op->name, name))
            break;
    return op;
}

int sw_op_param_index(const sw_op *op, const char *name)
{
    for (int index = 0; index < op->param_count; index++)
        if (!strcmp(op->params[index].name, name))
            return index;
    return -1;
}

const sw_op *sw_op_forward(const sw_op *op)
{
    return op->methods->forward;
}

const sw_op *sw_op_mask(const sw_op *op)
{
    return op->methods->mask;
}

const char *sw_layout_name(sw_layout layout)
{
    static const char *const names[SW_LAYOUT_COUNT] = {"native", "paddle-cpu", "paddle-gpu",
                                                       "torch-cuda"};
    return (unsigned)layout < SW_LAYOUT_COUNT ? names[layout] : "unknown";
}

sw_status sw_layout_parse(const char *name, sw_layout *out, sw_error *error)
{
    for (sw_layout layout = SW_NATIVE; layout < SW_LAYOUT_COUNT; layout++) {
        if (!strcasecmp(name, sw_layout_name(layout))) {
            *out = layout;
            return SW_OK;
        }
    }
    return sw_fail(error, SW_INVALID,
                   "there is no layout \"%.40s\": use native, paddle-cpu, paddle-gpu or torch-cuda",
                   name);
}

const char *sw_isa_name(void)
{
    return isa_name(isa_current());
}

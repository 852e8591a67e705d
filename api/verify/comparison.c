#include "api/verify/comparison.h"

#include "generator/base/fail.h"
#include "generator/base/json_out.h"

#include <stdlib.h>

sw_status comparison_publish(bool found, buffer *json, buffer *text, sw_comparison *out,
                             sw_error *error)
{
    json_out_close(json, '}');
    buffer_add(json, "", 1);
    buffer_add(text, "", 1);
    sw_comparison made = {found, (char *)json->data, (char *)text->data};
    if (json->failed || text->failed) {
        sw_comparison_free(&made);
        return sw_fail_no_memory(error);
    }
    *out = made;
    return SW_OK;
}

void sw_comparison_free(sw_comparison *comparison)
{
    if (!comparison)
        return;
    free(comparison->json);
    free(comparison->text);
    comparison->json = comparison->text = NULL;
}

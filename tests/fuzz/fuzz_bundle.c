/* Any bytes are refused or reach a verdict, and none passes without a key.
 *
 * Checksums and the root would stop nearly every mutation at the door. So an input that is not a
 * file already is taken as blocks, each an item, and is framed under a checkpoint that fits. */
#include "api/verify/bundle_file.h"

#include <seedwell/bundle.h>

#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void frame_items(span rest, buffer *file)
{
    merkle_edge edge = {0};
    buffer body = {0}, note = {0};
    for (span item; span_take_block(&rest, &item) && item.size;) {
        span bytes = {item.data + 1, item.size - 1};
        unsigned height = item.data[0] == BUNDLE_TAG_RECORD ? 0 : item.data[0] - BUNDLE_TAG_NODE;
        hash256 hash = merkle_leaf(bytes);
        if (item.data[0] != BUNDLE_TAG_RECORD && bytes.size == sizeof hash)
            memcpy(&hash, bytes.data, sizeof hash);
        if (height < 48 && edge.size % (UINT64_C(1) << height) == 0)
            merkle_append(&edge, height, hash, NULL, NULL);
        bundle_add_frame(&body, item);
    }
    hash256 root = merkle_root(&edge);
    buffer_format(&note, "fuzz\n%" PRIu64 "\n", edge.size);
    checkpoint_add_base64(&note, &root, sizeof root);
    buffer_add_text(&note, "\n\n\u2014 fuzz AAAA\n");
    buffer_add_text(file, BUNDLE_MAGIC);
    bundle_add_frame(file, buffer_span(&note));
    bundle_add_frame(file, (span){0});
    buffer_add(file, body.data, body.size);
    buffer_free(&body);
    buffer_free(&note);
}

static sw_status ignore(void *user, const char *json, sw_error *error)
{
    (void)user, (void)json, (void)error;
    return SW_OK;
}

/* A file that some of the first inputs' runs made. */
static const char *result_path(void)
{
    static char path[32];
    if (!*path) {
        int fd = memfd_create("result", 0);
        assert(write(fd, "x", 1) == 1);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    return path;
}

static void read_plans(const char *path)
{
    sw_bundle *b;
    if (sw_bundle_open(path, NULL, &b, NULL))
        return;
    size_t count;
    const char *const *names = sw_bundle_plan_names(b, &count);
    sw_plan *plan = NULL;
    sw_item item = {.seed = 5};
    char *json = NULL;
    if (count && !sw_bundle_plan(b, names[0], &plan, NULL))
        sw_plan_named_item(plan, sw_plan_first(plan), sw_plan_seed_name(plan, 0), &item, NULL);
    sw_bundle_whois(b, item.seed, &(uint64_t){0}, &json, NULL);
    free(json);
    sw_plan_free(plan);
    sw_bundle_close(b);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    buffer file = {0};
    if (size && *data == *BUNDLE_MAGIC)
        buffer_add(&file, data, size);
    else
        frame_items((span){data, size}, &file);
    int fd = memfd_create("bundle", 0);
    assert(write(fd, file.data, file.size) == (ssize_t)file.size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);

    sw_report report;
    sw_verdict verdict;
    const char *result = result_path();
    int page_fd = memfd_create("page", 0);
    char page[32];
    snprintf(page, sizeof page, "/proc/self/fd/%d", page_fd);
    sw_audit_request request = {path, {.replay_limit_bytes = 1 << 16}, &result, 1, page};
    if (!sw_audit(&request, &report, &verdict, NULL)) {
        json_t *parsed = json_loads(report.json, 0, NULL);
        assert(parsed && verdict != SW_PASS && !strchr(report.text, 27));
        json_decref(parsed);
        sw_report_free(&report);
    }
    sw_comparison comparison;
    if (!sw_diff(path, path, &comparison, NULL)) {
        assert(!comparison.found);
        sw_comparison_free(&comparison);
    }
    sw_bundle_records(path, &(sw_record_query){0}, ignore, NULL, NULL);
    read_plans(path);
    close(page_fd);
    close(fd);
    buffer_free(&file);
    return 0;
}

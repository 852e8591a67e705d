/* bench_auditor FOLDER OP ELEMENTS SECONDS prints the time of a draw without and with the audit
 * observer, in nanoseconds. Short turns alternate, so that both see the same machine, and the
 * second figure includes writing the receipts. */
#include <seedwell/auditor.h>

#include <stdlib.h>
#include <time.h>

static sw_error error;

static void require(sw_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_turn(sw_call *call, uint64_t draws)
{
    double start_s = now_s();
    for (uint64_t k = 0; k < draws; k++, call->draw.offset += SW_DRAW_COST)
        require(sw_call_run(call, &error));
    return now_s() - start_s;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    int64_t count = strtoll(argv[3], NULL, 10);
    float *data = calloc(2 * (size_t)count, sizeof *data);
    sw_tensor x = sw_vector_of(data + count, SW_F32, count),
              out = sw_vector_of(data, SW_NO_DTYPE, count);
    sw_call call = {.op = sw_op_find(argv[2]), .out = &out, .draw.seed = 1};
    if (call.op && sw_op_param_index(call.op, "x") == 0)
        call.args[0] = sw_arg_tensor(&x);
    require(sw_call_infer(&call, &out, &error));
    sw_site_set(&(sw_site){"train/model.py", 120, 0});

    sw_auditor *auditor;
    require(sw_auditor_new(&(sw_auditor_options){.folder = argv[1]}, &auditor, &error));
    require(sw_auditor_hold_item(auditor, &(sw_item){.plan = "bench", .seed = 1}, &error));
    const sw_observer_handle of_kernels = 1; /* the first of this process */
    uint64_t turn = 1 + (1 << 20) / (uint64_t)(count + 100), draws = 0;
    double total_s[2] = {0}, limit_s = strtod(argv[4], NULL);
    for (; total_s[0] + total_s[1] < limit_s; draws += turn) {
        for (int is_on = 0; is_on < 2; is_on++) {
            require(sw_observer_enable(of_kernels, is_on, &error));
            total_s[is_on] += time_turn(&call, turn);
        }
    }
    double start_s = now_s();
    require(sw_auditor_flush(auditor, NULL, NULL, &error));
    total_s[1] += now_s() - start_s;
    printf("%.1f %.1f\n", 1e9 * total_s[0] / (double)draws, 1e9 * total_s[1] / (double)draws);
    sw_auditor_free(auditor);
    free(data);
    return 0;
}

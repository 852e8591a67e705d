/* Lets oneMKL choose its code by the CPU's features alone.
 *
 * oneMKL first asks whether Intel made the CPU, and runs its SSE2 code if not: on a Zen 3 its
 * Philox is then six times slower. Loaded before oneMKL and PyTorch (which embeds a copy), this
 * library answers that question with yes. */

#pragma GCC visibility push(default)
int mkl_serv_intel_cpu_true(void);        /* what older releases call */
int (*mkl_serv_get_cpu_true(void))(void); /* what newer ones call */
#pragma GCC visibility pop

int mkl_serv_intel_cpu_true(void)
{
    return 1;
}

int (*mkl_serv_get_cpu_true(void))(void)
{
    return mkl_serv_intel_cpu_true;
}

/* oneMKL's generators, called as a C program that wants speed would call them: streams made once,
 * and one stream for each OpenMP thread. */
#include <mkl_vsl.h>

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_THREADS = 2
};

/* In the order of ROUTINES in compiled.py. */
typedef enum routine {
    BITS32,
    BITS64,
    UNIFORM,
    NORMAL,
    LOGNORMAL,
    EXPONENTIAL,
    GUMBEL,
    GAMMA,
    RANDINT,
    BERNOULLI,
    POISSON,
    BETA,
    CAUCHY,
    CHI_SQUARE,
    LAPLACE,
    RAYLEIGH,
    WEIBULL,
    MULTIVARIATE_NORMAL,
    BINOMIAL,
    NEGATIVE_BINOMIAL,
    GEOMETRIC,
    HYPERGEOMETRIC,
    MULTINOMIAL,
    POISSON_TENSOR
} routine;

typedef struct job {
    routine routine;
    int method;
    double a, b, c;              /* the distribution's parameters */
    const void *vector, *matrix; /* tensor parameters; the length of a row is `a` */
    VSLStreamStatePtr streams[MAX_THREADS];
    char *out;
    int count;
    int threads;
} job;

#pragma GCC visibility push(default)
bool onemkl_open(job *work, int generator);
void onemkl_close(job *work);
bool onemkl_repeat(const job *work, size_t repeats);
#pragma GCC visibility pop

/* `generator` is 0 for Philox, 1 for ARS5 and 2 for SFMT. */
bool onemkl_open(job *work, int generator)
{
    static const int generators[] = {VSL_BRNG_PHILOX4X32X10, VSL_BRNG_ARS5, VSL_BRNG_SFMT19937};
    for (int t = 0; t < work->threads; t++)
        if (vslNewStream(&work->streams[t], generators[generator], t + 1) != VSL_STATUS_OK)
            return false;
    return true;
}

void onemkl_close(job *work)
{
    for (int t = 0; t < work->threads; t++)
        vslDeleteStream(&work->streams[t]);
}

static int fill(const job *work, VSLStreamStatePtr stream, int first, int count)
{
    void *out = work->out + (size_t)first * (work->routine == BITS64 ? 8 : 4);
    int method = work->method;
    float a = (float)work->a, b = (float)work->b;
    switch (work->routine) {
    case BITS32:
        return viRngUniformBits32(method, stream, count, out);
    case BITS64:
        return viRngUniformBits64(method, stream, count, out);
    case UNIFORM:
        return vsRngUniform(method, stream, count, out, a, b);
    case NORMAL:
        return vsRngGaussian(method, stream, count, out, a, b);
    case LOGNORMAL:
        return vsRngLognormal(method, stream, count, out, a, b, 0, 1);
    case EXPONENTIAL:
        return vsRngExponential(method, stream, count, out, 0, 1 / a);
    case GUMBEL:
        return vsRngGumbel(method, stream, count, out, a, b);
    case GAMMA:
        return vsRngGamma(method, stream, count, out, a, 0, b);
    case RANDINT:
        return viRngUniform(method, stream, count, out, (int)work->a, (int)work->b);
    case BERNOULLI:
        return viRngBernoulli(method, stream, count, out, work->a);
    case POISSON:
        return viRngPoisson(method, stream, count, out, work->a);
    case BETA:
        return vsRngBeta(method, stream, count, out, a, b, 0, 1);
    case CAUCHY:
        return vsRngCauchy(method, stream, count, out, a, b);
    case CHI_SQUARE:
        return vsRngChiSquare(method, stream, count, out, (int)a);
    case LAPLACE:
        return vsRngLaplace(method, stream, count, out, a, b);
    case RAYLEIGH:
        return vsRngRayleigh(method, stream, count, out, 0, a);
    case WEIBULL:
        return vsRngWeibull(method, stream, count, out, a, 0, 1);
    case MULTIVARIATE_NORMAL:
        return vsRngGaussianMV(method, stream, count / (int)a, out, (int)a, VSL_MATRIX_STORAGE_FULL,
                               work->vector, work->matrix);
    case BINOMIAL:
        return viRngBinomial(method, stream, count, out, (int)a, work->b);
    case NEGATIVE_BINOMIAL:
        return viRngNegbinomial(method, stream, count, out, work->a, work->b);
    case GEOMETRIC:
        return viRngGeometric(method, stream, count, out, work->a);
    case HYPERGEOMETRIC:
        return viRngHypergeometric(method, stream, count, out, (int)(a + b), (int)work->c, (int)a);
    case MULTINOMIAL:
        return viRngMultinomial(method, stream, count / (int)a, out, (int)b, (int)a, work->vector);
    case POISSON_TENSOR:
        return viRngPoissonV(method, stream, count, out, (const double *)work->vector + first);
    }
    return VSL_ERROR_BADARGS;
}

static int fill_in_parallel(const job *work)
{
    int status = VSL_STATUS_OK;
#pragma omp parallel for num_threads(work->threads) reduction(| : status)
    for (int t = 0; t < work->threads; t++) {
        int share = work->count / work->threads & ~15, first = t * share;
        status |= fill(work, work->streams[t], first,
                       t + 1 < work->threads ? share : work->count - first);
    }
    return status;
}

bool onemkl_repeat(const job *work, size_t repeats)
{
    int status = VSL_STATUS_OK;
    for (size_t i = 0; i < repeats; i++)
        status |= work->threads > 1 ? fill_in_parallel(work)
                                    : fill(work, work->streams[0], 0, work->count);
    return status == VSL_STATUS_OK;
}

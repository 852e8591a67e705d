"""The tables of docs/performance.md: which rows of the suites each one shows, and in what words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from report import Row, rounded, words
from results import IN_CACHE, LIBRARIES, SEEDWELL, Mean, Results

Choice = tuple[str, ...]  # the page's words, the suite's case, and the peer if it has several


def table(head: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell).replace("|", r"\|") for cell in line] for line in (head, *lines)]
    text = [f"| {' | '.join(line)} |" for line in cells]
    return "\n".join([text[0], "|---" * len(head) + "|", *text[1:]])


def ratio(value: float) -> str:
    """A ratio below 1 never reads as 1."""
    if value < 1:
        return f"{min(value, 0.99):.2f}"
    return f"{value:.1f}" if value < 9.95 else f"{value:.0f}"


def compared(suite: str, choices: list[Choice], results: Results, head: str = "Case") -> str:
    rows = [(label, results.row(suite, *where)) for label, *where in choices]
    return table(
        [head, SEEDWELL, "Peer", "Its time", "Ratio"],
        (
            [label, words(r["seconds"]), r["peer"], words(r["peer_seconds"]), ratio(r["ratio"])]
            for label, r in rows
        ),
    )


def times(suite: str, choices: list[Choice], results: Results) -> list[list[str]]:
    return [[label, words(results.row(suite, case)["seconds"])] for label, case in choices]


def means(head: Sequence[str], found: dict[str, Mean]) -> str:
    lines = ([name, m.count, ratio(m.ratio), m.behind] for name, m in found.items())
    return table([*head, "Mean ratio", "Where Seedwell is slower"], lines)


def peers(results: Results) -> str:
    found = {name: results.fill_mean(name) for name in LIBRARIES}
    found["The fastest of NumPy, PyTorch and oneMKL Philox"] = results.fill_mean(*LIBRARIES[:3])
    found["The fastest of all six"] = results.fill_mean(*LIBRARIES)
    return means(["Peer", "Fills"], found)


RATES = {
    "`bits` u32": "bits u32",
    "`uniform` f32": "uniform f32",
    "`uniform` f64": "uniform f64",
    "`normal` bf16": "normal bf16",
    "`normal` f32": "normal f32",
    "`normal` f64": "normal f64",
    "`exponential` f32": "exponential f32",
    "`gamma` f32, alpha 2.5": "gamma f32 alpha=2.5",
    "`poisson` i32, rate 4": "poisson i32 rate=4",
    "`randint` i32, below 50,257": "randint i32 high=50257",
    "`bernoulli`": "bernoulli bool",
    "`dropout` f32": "dropout f32",
    "`randperm` i64": "randperm i64",
    "`gamma` f64, an alpha for each element": "gamma f64 tensors",
    "`binomial`, parameters for each element": "binomial tensors",
    "`add` f32": "add f32",
    "`logical_not` f32": "logical_not f32",
    "`where` f32": "where f32",
}


def rates(results: Results) -> str:
    def line(label: str, case: str) -> list[str]:
        took = results.row("kernels", case + IN_CACHE)["libraries"]
        return [label, *(rounded(2**16 / took[n] / 1e9, 2) if n in took else "" for n in names)]

    names = SEEDWELL, *LIBRARIES
    return table(["Call", *names], (line(*each) for each in RATES.items()))


def families(results: Results) -> str:
    def line(label: str, family: str, settings: list[str]) -> list[object]:
        rows = [results.row("kernels", f"geometric mean of {family}, {s}") for s in settings]
        cells = [ratio(row["ratio"]) for row in rows] + [""] * (4 - len(rows))
        return [label, len(results.kernel_times(family)), *cells]

    every = ["2^16, 1t", "2^16, 2t", "2^26, 1t", "2^26, 2t"]
    return table(
        [
            "Mean ratio",
            "Cases",
            "2^16, 1 thread",
            "2^16, 2 threads",
            "2^26, 1 thread",
            "2^26, 2 threads",
        ],
        [
            line("Basic fills and `mt19937_64`", "random", every),
            line("Other continuous laws", "laws", every[:2]),
            line("Counts, choices and shuffles", "counts", every[:2]),
            line("Tensor ops", "tensor", every),
        ],
    )


def behind(results: Results) -> str:
    losses = defaultdict(list)
    for case, took in results.kernel_times().items():
        best = min(took, key=took.__getitem__)
        if took[best] < took[SEEDWELL]:
            losses[best].append(f"`{case}` ({ratio(took[best] / took[SEEDWELL])})")
    lines = (f"- {name} leads on {', '.join(cases)}." for name, cases in sorted(losses.items()))
    return "\n".join(lines) or "No peer was ahead."


AWKWARD: list[Choice] = [
    ("`normal`, a shard 1 column wide", "normal, shard 1 wide"),
    ("`normal`, a shard 17 columns wide", "normal, shard 17 wide"),
    ("`normal`, transposed 2048 × 2048", "normal, transposed 2048 x 2048"),
    ("`dropout`, channels last", "dropout, channels last"),
    ("`truncated_normal` in [-0.37, 1.59]", "truncated_normal in [-0.37, 1.59]"),
    ("`categorical`, one sample of 50,257 weights", "categorical, 1 x 1 of 50257"),
]


def numpy_means(results: Results) -> str:
    sizes = {"2^16 values": "2^16", "10 values": "10 values", "One value": "1 value"}
    found = {label: results.method_mean(size) for label, size in sizes.items()}
    return means(["A call for", "Methods"], found)


NUMPY: list[Choice] = [
    ("`random`, 2^16 values", "random, 2^16"),
    ("`normal`, 2^16 values", "normal, 2^16"),
    ("`integers`, 2^16 values", "integers, 2^16"),
    ("`random`, one value", "random, 1 value"),
    ("`normal`, one value", "normal, 1 value"),
    ("`poisson`, 100 single values with changing rates", "poisson, 100 changing singles"),
    ("`poisson`, an array of 2^16 rates", "poisson(rate), arrays of 2^16"),
    ("100 bootstrap resamples of 10,000 values", "bootstrap of 10,000 values"),
    ("100 steps of an epidemic in 4,096 towns", "SIR in 4,096 towns"),
    ("`scipy.stats` `rvs`, 2^16 values of six laws", "scipy.stats rvs of six laws"),
    ("Opening a generator from a seed", "opening a generator"),
]

TORCH: list[Choice] = [
    ("Building distilgpt2", "building distilgpt2"),
    ("A training step of distilgpt2, 2 × 128 tokens", "a step of distilgpt2, 2 x 128"),
    ("A step of 2 layers 256 wide, 2 × 512 tokens", "a step, 256 wide, 2 x 512 tokens"),
    ("A step of 2 layers 64 wide, 2 × 16 tokens", "a step, 64 wide, 2 x 16 tokens"),
    ("Sampling 4 × 16 tokens from distilgpt2", "generate(), distilgpt2, sampled"),
    ("`randn` of 16 elements", "randn, 16 elements"),
    ("`normal_` of 16 elements", "normal_, 16 elements"),
    ("`dropout` of 16 elements", "dropout, 16 elements"),
]

PYTHON: list[Choice] = [
    ("16 f32 normals into an array", "normal f32 16, into an array", "NumPy"),
    ("16 f32 normals into a tensor", "normal f32 16, into a tensor", "PyTorch"),
    ("2^24 f32 normals into an array", "normal f32 2^24, into an array", "NumPy"),
    ("2^24 f32 normals into a tensor", "normal f32 2^24, into a tensor", "PyTorch"),
    ("`Dropout` and its backward pass, 16 f32", "Dropout float32 16, forward and backward"),
    ("`Dropout` and its backward pass, 2^24 f32", "Dropout float32 2^24, forward and backward"),
    ("`Sampler`, an epoch of 10^6 for one rank of 8", "Sampler, rank 0 of 8 over 10^6"),
    ("A generator for a child of a cursor", "a stream for a task"),
    ("`Program.run`, one output of 16 normals", "Program.run, 1 outputs of 16 normals"),
]

RNG: list[Choice] = [
    ("A uniform", "uniform"),
    ("A normal", "normal"),
    ("An integer below 1,000", "integer below 1000"),
    ("`std::gamma_distribution`", "std::gamma_distribution"),
    ("A uniform in Fortran", "Fortran uniform"),
    ("`gsl_rng_uniform`", "gsl_rng_uniform"),
    *(
        (label, case, peer)
        for label, case in [
            ("A new stream and one uniform", "1 uniforms a particle"),
            ("A new stream and 64 uniforms", "64 uniforms a particle"),
            ("A particle in the slab, 5 flights", "slab, 5 flights a particle"),
        ]
        for peer in ("Random123 Philox4x32", "Random123 Philox4x64")
    ),
]

PROGRAMS: list[Choice] = [
    ("The chain, 2^26 elements", "chain 2^26, 1 thread", "PyTorch"),
    ("The chain on two threads", "chain 2^26, 2 threads", "PyTorch"),
    ("The chain, against running op by op", "chain 2^26, 1 thread", "our interpreter"),
    ("`uniform` and 5 tensor ops, 2^26 elements", "uniform and 5 tensor ops, 2^26, 1 thread"),
    ("8 independent branches on two threads", "8 branches of 2^17, 2 threads"),
    ("100,000 steps of a walk of 4 elements", "100000 steps of 4 elements"),
    ("`seedwell draw`, 2^26 normals to `.npy`", "draw 2^26 normals to .npy"),
    ("`seedwell draw`, a summary of 2^26 normals", "draw and describe 2^26 normals"),
]

OVERHEADS: list[Choice] = [
    ("Dispatching an instruction, in 1,000 lines", "dispatch, one instruction of 1000"),
    ("Dispatching an instruction, in 100,000 lines", "dispatch, one instruction of 100000"),
    ("An event with no observer", "event, no observer"),
    ("An event with an observer at probability 1e-4", "event, observer at p = 1e-4"),
    ("An event that is observed", "event, observer at p = 1"),
]

LAYOUTS: list[Choice] = [
    ("`paddle-cpu` `uniform` f32, 2^24", "paddle-cpu uniform float32 2^24"),
    ("`paddle-cpu` `normal` f32, 2^24", "paddle-cpu normal float32 2^24"),
    ("`paddle-cpu` `dropout` f32, 2^24", "paddle-cpu dropout float32 2^24"),
    ("`torch-cuda` `uniform` f32, 2^24", "torch-cuda uniform float32 2^24"),
    ("`torch-cuda` `normal` f32, 2^24", "torch-cuda normal float32 2^24"),
    ("`torch-cuda` `normal` f32, 2^16", "torch-cuda normal float32 2^16"),
]

GRANTS: list[Choice] = [
    ("1 connection", "keyed grants, 1 connection"),
    ("64 connections", "keyed grants, 64 connections"),
    ("512 connections", "keyed grants, 512 connections"),
    ("Lists of 64 keys, 16 connections", "lists of 64 keys, 16 connections"),
    ("Batches of 64, 16 connections", "batches of 64, 16 connections"),
    ("The ledger on PostgreSQL, 64 connections", "keyed grants on PostgreSQL, 64 connections"),
    ("Reads of a generator's state, 64 connections", "state reads, 64 connections"),
]


def grants(results: Results) -> str:
    lines = []
    for label, case in GRANTS:
        ours, *others = results.row("service", case)["runs"]
        for run in ours, *others:
            names = [label, SEEDWELL] if run is ours else ["", run["server"]]
            seconds = run["p50_ms"] / 1e3, run["p99_ms"] / 1e3, run["cpu_us"] / 1e6
            lead = "" if run is ours else ratio(ours["rate"] / run["rate"])
            lines.append([*names, rounded(run["rate"]), *map(words, seconds), lead])
    head = ["Case", "Server", "Per second", "Median", "p99", "CPU for each", "Ratio"]
    sync = results.row("service", "keyed grants, 1 connection", "a bare sync")["peer_seconds"]
    pause = results.row("service", "grants resume after a daemon is paused")["seconds"]
    return (
        f"{table(head, lines)}\n\nThe disk synced a page in {words(sync)}.\n"
        "When one of two daemons on PostgreSQL was paused under load, the other granted again"
        f" after {words(pause)}, in the worst of ten trials."
    )


REQUESTS = {
    "A grant": "grant",
    "A grant under a known key": "grant under a known key",
    "A new generator": "new generator",
    "A reseed": "reseed",
    "A claim": "claim",
    "A reroll": "reroll",
    "A receipt of a draw": "receipt of a draw",
    "A receipt of an item": "receipt of an item",
    "An excluded seed, of 100,000": "excluded seed",
}


def requests(results: Results) -> str:
    stores = "SQLite", "PostgreSQL"
    lines = (
        [label, *(words(results.row("service", f"{case}, on {s}")["seconds"]) for s in stores)]
        for label, case in REQUESTS.items()
    )
    return table(["Operation", *stores], lines)


def large(results: Results) -> str:
    def row(case: str) -> Row:
        return results.row("service", f"large store: {case}")

    full, empty = row("10,000,000 records, 100,000 generators")["runs"]
    backup = row("grants during a backup")["runs"][0]
    audit = results.row("service", "audit: verify")
    waits: list[Choice] = [
        (
            "From a crash to the first grant, worst of five",
            "large store: ready after a crash, worst",
        ),
        ("An inclusion proof, 95th percentile", "large store: inclusion proof, p95"),
        ("`whois`, 95th percentile", "large store: whois, p95"),
    ]
    return table(
        ["10 million records, 100,000 generators", "Result"],
        [
            ["Grants at 64 connections", f"{rounded(full['rate'])} a second"],
            ["The same on an empty store, in turns", f"{rounded(empty['rate'])} a second"],
            ["The same during a backup", f"{rounded(backup['rate'])} a second"],
            ["The daemon's peak resident memory", f"{row('peak resident memory')['mib']:.0f} MiB"],
            *times("service", waits, results),
            [
                f"`export` of {rounded(audit['records'])} records",
                f"{words(audit['export_seconds'])}, for {rounded(audit['bundle_mb'])} MB",
            ],
            ["`verify` of that bundle", f"{words(audit['seconds'])}, in {audit['mib']:.0f} MiB"],
        ],
    )


COMMANDS: list[Choice] = [
    ("A cursor's step, through the shared library", "cursor step, sequential"),
    ("`exec --plan`, added to a task", "exec --plan, added to a task"),
    ("`exec --key`, added to a task", "exec --key, added to a task"),
    ("`plan` of 10^6 items", "plan of 10^6 items"),
    ("`plan` of 10^5 names with three seeds each", "plan of 10^5 names with three seeds"),
    ("`items` of a plan of 2^24", "items of a plan of 2^24"),
    ("`check` of 10^6 seeds", "check of 10^6 seeds"),
    ("`sync` of 10^5 receipts", "sync of 10^5 receipts"),
    ("`log` of those receipts", "log of those"),
    ("`verify` of 10^5 named items with three receipts each", "audit: verify named items"),
    ("`overlap` of two plans of 2^24, from one ledger", "overlap of plans of 2^24, one ledger"),
    ("`overlap` of two such plans from two ledgers", "the same, two ledgers"),
    ("`replay` of 100 elements of a draw of 2^40", "audit: replay 100 of 2^40 elements"),
]


def auditor(results: Results) -> str:
    def line(op: str, power: int) -> list[str]:
        row = results.row("service", f"audit: observed {op} of 2^{power}")
        added = row["seconds"] / row["peer_seconds"] - 1
        return [f"`{op}`, 2^{power} elements", words(row["peer_seconds"]), f"{added:+.1%}"]

    draws = ("normal", 20), ("normal", 16), ("dropout", 16), ("normal", 10), ("normal", 4)
    return table(["Draw", "Its own time", "With the observer"], (line(*draw) for draw in draws))


TABLES: dict[str, Callable[[Results], str]] = {
    "peers": peers,
    "rates": rates,
    "families": families,
    "behind": behind,
    "awkward": partial(compared, "kernels", AWKWARD, head="For each element"),
    "numpy-means": numpy_means,
    "numpy": partial(compared, "numpy", NUMPY),
    "torch": partial(compared, "torch", TORCH),
    "python": partial(compared, "python", PYTHON),
    "rng": partial(compared, "rng", RNG),
    "programs": partial(compared, "programs", PROGRAMS),
    "overheads": lambda results: table(["Case", "Time"], times("programs", OVERHEADS, results)),
    "layouts": partial(compared, "layouts", LAYOUTS, head="For each element"),
    "grants": grants,
    "requests": requests,
    "large": large,
    "commands": lambda results: table(["Case", "Time"], times("service", COMMANDS, results)),
    "auditor": auditor,
}

"""What help() and inspect show of an op, worded from its row of the op table."""

from inspect import Parameter, Signature

_Row = tuple[str, int, int, list[tuple[str, str, float | None]]]

_OPTIONS = {
    "out": "an array to fill, in place of a new one",
    "dtype": "of a new result",
    "threads": "the most to use on the CPU",
    "stream": "a CUDA stream's handle, in place of the framework's current one",
}
_RANDOM_OPTIONS = {
    "shard": "(whole shape, start): compute only this part of a larger tensor",
    "layout": "native, paddle-cpu, paddle-gpu or torch-cuda",
    "grid_cap": "for the last two layouts: a GPU's name, or its limit on blocks",
}


def _options(is_random: int) -> dict[str, str]:
    return _OPTIONS | _RANDOM_OPTIONS if is_random else _OPTIONS


def doc(row: _Row) -> str:
    summary, is_random, _, params = row
    helps = {name: text for name, text, _ in params} | _options(is_random)
    lines = "\n".join(f"{name}: {text}" for name, text in helps.items())
    return f"{summary[0].upper()}{summary[1:]}.\n\n{lines}"


def signature(row: _Row) -> Signature:
    _, is_random, takes_shape, params = row
    either, named = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
    every = [Parameter("self", Parameter.POSITIONAL_ONLY)] if is_random else []
    every += [Parameter("shape", either, default=None)] if takes_shape else []
    every += [
        Parameter(name, named if takes_shape else either, default=default)
        for name, _, default in params
    ]
    return Signature(every + [Parameter(name, named, default=None) for name in _options(is_random)])

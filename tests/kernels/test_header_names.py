"""The installed headers leave every name outside Seedwell's prefixes to the user's program."""

import json
import re
import shutil
import subprocess

import pytest

PREFIXES = ("sw_", "SW_", "SEEDWELL_")

# The headers may include these. What any other header defines counts as theirs.
STANDARD = "".join(
    f"#include <{name}.h>\n" for name in ("math", "stdbool", "stddef", "stdint", "stdio", "string")
)

# The C++ library would only make the syntax trees larger.
CXX = ["-std=c++17", "-nostdinc++"]

# Clang reads CUDA without the toolkit, given the little of it that the headers use.
CUDA = ["-xcuda", *CXX, "-nocudainc", "-nocudalib", "-Wno-unknown-cuda-version"]
TOOLKIT = """
#define __CUDACC__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __forceinline__ inline
__device__ int __ffs(int);
__device__ float __fsqrt_rn(float);
"""

LANGUAGES = {
    "c": (["-xc", "-std=c11", "-O2"], STANDARD),
    "c++": (["-xc++", *CXX], STANDARD),
    "cuda-host": ([*CUDA, "--cuda-host-only"], STANDARD + TOOLKIT),
    "cuda-device": ([*CUDA, "--cuda-device-only"], STANDARD + TOOLKIT),
}

# What is declared inside these can be named from outside, except for fields.
OPEN_SCOPES = {"TranslationUnitDecl", "LinkageSpecDecl", "RecordDecl", "CXXRecordDecl", "EnumDecl"}

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="there is no Clang")


def declared(node):
    for child in node.get("inner", ()):
        if "name" in child and child["kind"] != "FieldDecl" and not child.get("isImplicit"):
            yield child["name"]
        if child["kind"] in OPEN_SCOPES:
            yield from declared(child)


def names(source, options):
    """The macros that `source` defines or undefines at any point, and its names of file scope."""

    def clang(*action):
        command = ["clang", *options, *action, "-"]
        return subprocess.check_output(command, input=source, text=True)

    macros = re.findall(r"^#(?:define|undef) (\w+)", clang("-E", "-dD"), flags=re.M)
    tree = json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json"))
    return {*macros, *declared(tree)}


def leaks(language, source, folders=()):
    options, prelude = LANGUAGES[language]
    options = [*options, *(f"-I{folder}" for folder in folders)]
    added = names(prelude + source, options) - names(prelude, options)
    return sorted(name for name in added if not name.startswith(PREFIXES))


@pytest.mark.parametrize("language", LANGUAGES)
def test_installed_headers_define_only_prefixed_names(root, language):
    folders = [
        f for part in ("api", "generator", "kernels") for f in (root / part).rglob("include")
    ]
    headers = sorted(str(h.relative_to(f)) for f in folders for h in f.rglob("*.h"))
    assert {"seedwell/client.h", "seedwell/philox.h", "seedwell/sample.h"} <= set(headers)
    assert leaks(language, "".join(f"#include <{h}>\n" for h in headers), folders) == []


@pytest.mark.parametrize("language", ["c", "c++"])
def test_every_kind_of_leak_is_found(language):
    source = """
#define MACRO 1
#define TEMPORARY 1
#undef TEMPORARY
#undef USERS_OWN
#ifdef __cplusplus
extern "C" {
#endif
typedef int type;
struct tag;
enum { ENUMERATOR };
struct sw_outer { struct inner { int field; } member; enum { NESTED } kind; };
extern int variable;
static inline int function(int parameter) { int local = parameter; return local; }
void sw_takes(struct sw_outer *outer);
struct sw_holder { struct mentioned *pointer; };
#ifdef __cplusplus
}
#endif
"""
    expected = (
        "ENUMERATOR MACRO NESTED TEMPORARY USERS_OWN function inner mentioned tag type variable"
    )
    assert leaks(language, source) == expected.split()

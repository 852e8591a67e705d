// std::mt19937_64 filling an array. The build compiles this file with -O3 -march=native.
#include <cstddef>
#include <cstdint>
#include <random>

extern "C" __attribute__((visibility("default"))) bool
libstdcxx_repeat(std::uint64_t *__restrict out, std::size_t count, std::size_t repeats)
{
    static std::mt19937_64 kept;
    // A local engine cannot alias `out`, so its position stays in a register.
    std::mt19937_64 engine = kept;
    for (std::size_t repeat = 0; repeat < repeats; repeat++) {
        for (std::size_t i = 0; i < count; i++)
            out[i] = engine();
        asm volatile("" : : "r"(out) : "memory"); // or only the last repeat would be stored
    }
    kept = engine;
    return true;
}

/* cuRAND's normals on our own polynomials, so that every CPU gives the same bits. This header is
 * read twice, for 32 and for 64 bits; see <seedwell/maths/precision.h>. */

/* Replaces each uniform with radius * sine and each turn, a fraction of a full one, with
 * radius * cosine. Both arrays have room for whole registers. */
static void PRECISE(box_muller)(void *uniforms, void *turns, size_t count)
{
    for (size_t n = 0; n * REAL_LANES < count; n++) {
        lane_real exponential = -PRECISE(lane_log)(real_from_bits(word_load(uniforms, n)));
        lane_word turn = word_load(turns, n);
        lane_word quarter = ((turn >> (WORD_BITS - 3)) + 1) >> 1; /* the nearest */
        lane_word odd = -(quarter & 1), angle = ((turn << 2 | 2) ^ odd) - odd;
        lane_real z[2];
        PRECISE(lane_polar)(exponential, angle, ~odd, quarter >> 1 << (WORD_BITS - 1), z);
        word_store(uniforms, n, real_bits(z[0]));
        word_store(turns, n, real_bits(z[1]));
    }
}

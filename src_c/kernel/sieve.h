/* The sieve: scores in bytes, at twice the speed, to rule out most groups before they are scored in
 * words. Each vector's bytes are a measured `error` from its words, so the distance between two
 * vectors' words is at least that between their bytes less both errors. */

#ifdef HAS_BYTES
/* Products of bytes are summed in 16 bits: two at first, without wrapping, and then every other
 * pair of a stretch. These limits on the lengths of a pair and of such a half keep both sums in
 * range. Sums in 32 bits only need each byte to fit. */
#define PAIR_LENGTH(center) ((center) && BY_STRETCHES ? 89.0f : 126.0f)
#define HALF_LENGTH(center) ((center) ? 160.0f : 198.0f)

/* The least divisor of a vector's words that keeps its bytes within the limits. */
INLINE int16_t divisor_for(const i32 *words, int64_t vectors, bool center)
{
    enum { IN_STRETCH = STRETCH / PANEL };
    v32 pairs = {0}, halves = {0};
    for (int64_t v = 0; v < vectors;) {
        v32 half = {0};
        for (const int64_t end = LESSER(v + IN_STRETCH, vectors); v < end; v++) {
            const v32 pair = __builtin_convertvector(
                word_dots(add_words(words[v], words[v], (products){0})), v32);
            pairs = max32(pair, pairs);
            half += pair;
        }
        FOLD_STEP(half, PLUS, 8);
        FOLD_STEP(half, PLUS, 4);
        FOLD_STEP(half, PLUS, 2);
        if (BY_STRETCHES) halves = max32(half, halves);
    }
    v32 squared = max32(pairs * (1 / (PAIR_LENGTH(center) * PAIR_LENGTH(center))),
                        halves * (1 / (HALF_LENGTH(center) * HALF_LENGTH(center))));
    FOLD(squared, max32);
    return (int16_t)GREATER(sqrt32(squared)[0] + 1, 2);
}

/* Writes a vector's bytes, and returns their error. */
INLINE float shorten(const cm_coded_row *in, int64_t vectors, int16_t divisor, int32_t offset,
                     cm_coded_row *out)
{
    const i16 *words = (const i16 *)in->codes, factor = (int16_t)(32768 / divisor) - (i16){0};
    products norm = {0}, error = {0};
    for (int64_t v = 0; v < vectors; v += 2) {
        i16 bytes[2];
        UNROLLED for (int half = 0; half < 2; half++) {
            const i16 x = v + half < vectors ? words[v + half] : (i16){0};
            bytes[half] = scale_words(x, factor);
            const i32 rest = (i32)(x - bytes[half] * divisor);
            norm = add_words((i32)bytes[half], (i32)bytes[half], norm);
            error = add_words(rest, rest, error);
        }
        ((i32 *)(void *)out->codes)[v / 2] = narrow_words(bytes[0], bytes[1]) ^ offset;
    }
    i32 norms = word_dots(norm), errors = word_dots(error);
    FOLD(norms, PLUS);
    FOLD(errors, PLUS);
    const double step = (double)in->step * divisor;
    out->step = (float)step;
    out->norm = in->norm < INFINITY ? (float)(step * step * norms[0]) : INFINITY;
    return 1.001f * in->step * sqrt32(splat32((float)errors[0]))[0];
}

static void shorten_center(const cmeans_engine *e, const cm_coded_row *center, int64_t slot,
                           cm_coded_row *spare)
{
    const cm_panels *p = &e->panels;
    const int64_t vectors = CEIL_DIV(e->d, PANEL), lines = CEIL_DIV(e->d, 4);
    const int16_t divisor = divisor_for((const i32 *)(const void *)center->codes, vectors, true);
    p->error[slot] = shorten(center, vectors, divisor, 0, spare);
    p->bytes.step[slot] = -2 * spare->step;
    p->bytes.norm[slot] = spare->norm;
    const code_lane *codes = (const code_lane *)(const void *)spare->codes;
    int32_t *lane = p->bytes.codes + slot / PANEL * PANEL * p->bytes.lines + slot % PANEL;
    for (int64_t f = 0; f < lines; lane += PANEL) {
        int32_t *opening = lane;
        byte_products excess = {0};
        for (const int64_t end = end_of_stretch(f, lines); f < end; f++)
            excess =
                add_bytes(BYTE_OFFSET - (i32){0}, (*(lane += PANEL) = codes[f]) - (i32){0}, excess);
        *opening = undo_bytes(excess)[0];
    }
}

/* A lower bound on the distance between two vectors' bytes, from their score. */
INLINE v32 in_bytes(v32 score, v32 byte_norm)
{
    return sqrt32(max32(score + byte_norm * (1 - 0x1p-19f), (v32){0})) * (1 - 0x1p-19f);
}

/* A lower bound on a score, from one on the distance. */
INLINE v32 as_score(v32 distance, v32 word_norm)
{
    distance = max32(distance, (v32){0});
    return distance * distance * (1 - 0x1p-19f) - word_norm * (1 + 0x1p-19f);
}

/* Fills `least`, and for bounds by centre `scores`, with lower bounds for the wanted groups. */
static int64_t bound_wanted(const cmeans_engine *e, cm_worker *worker, wide_block *w)
{
    const cm_panels *p = &e->panels;
    const cm_coded_row *const *words = w->rows;
    const int64_t vectors = CEIL_DIV(e->d, PANEL), size = cm_shortened_bytes(e);
    cm_coded_row *rows[MAX_BLOCK];
    int16_t divisor[MAX_BLOCK];
    float error[MAX_BLOCK], byte_norm[MAX_BLOCK], length[MAX_BLOCK],
        word_norm[MAX_BLOCK], *const scores = w->scores;
    const int count = w->count, lead = (int)CEIL_DIV(1024, e->d);
    for (int r = 0; r < count; r++) {
        if (w->cold && r + lead < count) fetch_soon(words[r + lead], cm_coded_bytes(e));
        divisor[r] = divisor_for((const i32 *)(const void *)words[r]->codes, vectors, false);
    }
    for (int r = 0; r < count; r++) {
        rows[r] = (cm_coded_row *)(void *)((char *)worker->scratch[BYTES] + r * size);
        error[r] = shorten(words[r], vectors, divisor[r], BYTE_OFFSET, rows[r]);
        byte_norm[r] = rows[r]->norm, word_norm[r] = words[r]->norm;
    }
    for (int r = count; r % LANES32; r++) error[r] = byte_norm[r] = word_norm[r] = 0;
    w->cold = false;
    w->rows = (const cm_coded_row *const *)rows;
    if (e->bounds.kind != BY_CENTER) w->scores = NULL;
    const int64_t scored = score_groups(e, w, true);
    for (int r = 0; r < count; r += LANES32) LANES_AT(length, r) = sqrt32(LANES_AT(byte_norm, r));
    for (int64_t g = 0; g < p->n_groups; g++) {
        float *least = w->groups[g].least;
        const float most = p->group_error[2 * g], share = p->group_error[2 * g + 1];
        for (int r = 0; r < count; r += LANES32) {
            /* A centre is no longer than the row and the distance: far ones cannot spoil a group.
             */
            const v32 score = LANES_AT(least, r),
                      distance = in_bytes(score, LANES_AT(byte_norm, r)),
                      errors = LANES_AT(error, r)
                               + min32(share * (LANES_AT(length, r) + distance), splat32(most)),
                      bound = as_score(distance - errors, LANES_AT(word_norm, r));
            LANES_AT(least, r) = choose32((i32)(score <= FAR), min32(bound, splat32(FAR)), score);
        }
    }
    for (int r = 0; w->scores && r < count; r++)
        for (int64_t slot = 0; slot < p->n_slots; slot += LANES32) {
            v32 *score = (v32 *)(scores + r * w->score_stride + slot);
            *score = as_score(in_bytes(*score, splat32(byte_norm[r])) - LANES_AT(p->error, slot)
                                  - error[r],
                              splat32(word_norm[r]));
        }
    w->rows = words;
    w->scores = scores;
    return scored;
}

/* Scores in words each row's most promising group, and then the others that may beat that one. */
static void sieve(const cmeans_engine *e, cm_worker *worker, wide_block *w, cm_verdict *verdict)
{
    const cm_panels *p = &e->panels;
    const int count = w->count;
    const int64_t sieved = bound_wanted(e, worker, w);
    cm_group *groups = w->groups;
    float second[MAX_BLOCK];
    find_best_groups(p, w, second);
    for (int64_t g = 0; g < p->n_groups; g++) memset(groups[g].wanted, 0, sizeof groups->wanted);
    for (int r = 0; r < count; r++) groups[w->group[r]].wanted[r / 64] |= (uint64_t)1 << r % 64;
    int64_t passed = score_wanted(e, w);

    for (int r = 0; r < count; r++) w->best[r] = groups[w->group[r]].least[r];
    set_margins(e, w);
    for (int32_t g = 0; g < p->n_groups; g++)
        WANT(groups + g, r, count,
             (i32)(LANES_AT(groups[g].least, r) <= LANES_AT(w->cutoff, r))
                 & (*(const i32 *)(w->group + r) != g));
    passed += score_wanted(e, w);
    verdict->distances = sieved;
    verdict->sieve_fails = 5 * passed > 2 * sieved;
}
#else
#define sieve(...) (void)0 /* never reached */
#endif

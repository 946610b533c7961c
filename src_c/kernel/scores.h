/* Scores: |c|^2 - 2 x.c for coded rows and panels of coded centres, in integers. */

enum { PANEL = 2 * LANES32 };

/* A block in the wide screen. Its tables by group have a row in each lane. */
typedef struct {
    const cm_coded_row *const *rows;
    int count;
    bool cold;     /* the rows are not in cache */
    errand *next;  /* or NULL */
    float *scores; /* by row, then slot */
    cm_group *groups;
    int64_t score_stride;
    float relative;
    float norm[MAX_BLOCK], best[MAX_BLOCK], absolute[MAX_BLOCK], cancel[MAX_BLOCK],
        upper[MAX_BLOCK], cutoff[MAX_BLOCK];
    int32_t slot[MAX_BLOCK], group[MAX_BLOCK];
} wide_block;

static void open_wide(const cmeans_engine *e, cm_worker *worker, const void *const *coded,
                      int count, wide_block *w)
{
    w->rows = (const cm_coded_row *const *)coded;
    w->count = count;
    w->score_stride = cm_score_stride(e);
    w->scores = worker->scratch[TABLE];
    w->groups = worker->scratch[TILES];
    w->cold = false;
    w->next = NULL;
    w->relative = code_error(e->d) + 0x1p-19f;
}

INLINE int64_t group_size(const cm_panels *p, int64_t group)
{
    return LESSER(p->group_slots, p->n_slots - group * p->group_slots);
}

/* Sets which of `count` rows want a group, from a mask in r for each vector of them. */
#define WANT(group, r, count, mask)                                          \
    for (int first_ = 0; first_ < (count); first_ += 64) {                   \
        uint64_t bits_ = 0;                                                  \
        for (int r = first_; r < LESSER(first_ + 64, count); r += LANES32)   \
            bits_ |= (uint64_t)lane_bits(mask) << (r - first_);              \
        (group)->wanted[first_ / 64] = bits_ & first_bits((count) - first_); \
    }

/* Lists the rows that want a group, and returns how many there are. */
INLINE int rows_wanting(const cm_group *group, int count, uint8_t *list)
{
    int listed = 0;
    for (int first = 0; first < count; first += 64)
        for (uint64_t bits = group->wanted[first / 64]; bits; bits &= bits - 1)
            list[listed++] = (uint8_t)(first + __builtin_ctzll(bits));
    return listed;
}

typedef int32_t code_lane __attribute__((may_alias));

INLINE void multiply_words(const i32 *panel, int64_t d, const code_lane *const *codes, int count,
                           i32 dots[][2])
{
    products sums[6][2];
    UNROLLED for (int r = 0; r < count; r++) sums[r][0] = sums[r][1] = (products){0};
    for (int64_t f = 0; f < (d + 1) / 2; f++) {
        const i32 centers[2] = {panel[2 * f], panel[2 * f + 1]};
        UNROLLED for (int r = 0; r < count; r++)
            UNROLLED for (int v = 0; v < 2; v++)
                sums[r][v] = add_words(codes[r][f] - (i32){0}, centers[v], sums[r][v]);
    }
    UNROLLED for (int r = 0; r < count; r++)
        UNROLLED for (int v = 0; v < 2; v++) dots[r][v] = word_dots(sums[r][v]);
}

#ifdef HAS_BYTES
/* Where products of bytes are summed in 32 bits, a whole row is one stretch. */
#ifdef HAS_WIDE_BYTE_SUMS
enum { BY_STRETCHES = false };
#else
enum { BY_STRETCHES = true };
#endif

INLINE int64_t end_of_stretch(int64_t line, int64_t lines)
{
    return BY_STRETCHES ? LESSER(line + STRETCH / 4, lines) : lines;
}

/* Each stretch of a panel opens with a line that undoes the rows' BYTE_OFFSET. */
INLINE void multiply_bytes(const i32 *panel, int64_t d, const code_lane *const *codes, int count,
                           i32 dots[][2])
{
    const int64_t lines = (d + 3) / 4;
    UNROLLED for (int r = 0; r < count; r++) dots[r][0] = dots[r][1] = (i32){0};
    int64_t f = 0;
    do {
        byte_products sums[6][2];
        UNROLLED for (int r = 0; r < count; r++)
            UNROLLED for (int v = 0; v < 2; v++) sums[r][v] = open_bytes(panel[v]);
        panel += 2;
        for (const int64_t end = end_of_stretch(f, lines); f < end; f++, panel += 2) {
            const i32 centers[2] = {panel[0], panel[1]};
            UNROLLED for (int r = 0; r < count; r++)
                UNROLLED for (int v = 0; v < 2; v++)
                    sums[r][v] = add_bytes(codes[r][f] - (i32){0}, centers[v], sums[r][v]);
        }
        UNROLLED for (int r = 0; r < count; r++)
            UNROLLED for (int v = 0; v < 2; v++) dots[r][v] += byte_dots(sums[r][v]);
        if (BY_STRETCHES) __asm__("" : "+m"(*(i32(*)[6][2])dots)); /* registers are for the sums */
    } while (BY_STRETCHES && f < lines);
}
#else
#define multiply_bytes multiply_words /* never reached */
#endif

/* Scores `count` listed rows against the panel at `slot`, and lowers their `running` minima. */
INLINE void score_rows(const cmeans_engine *e, const wide_block *w, bool bytes, int64_t slot,
                       const uint8_t *list, int count, bool first, v32 *running)
{
    const cm_coding *coding = bytes ? &e->panels.bytes : &e->panels.words;
    const code_lane *codes[6];
    i32 dots[6][2];
    UNROLLED for (int r = 0; r < count; r++)
        codes[r] = (const code_lane *)(const void *)w->rows[list[r]]->codes;
    const i32 *panel = (const i32 *)(coding->codes + slot * coding->lines);
    if (bytes) multiply_bytes(panel, e->d, codes, count, dots);
    else multiply_words(panel, e->d, codes, count, dots);

    const v32 *steps = (const v32 *)(coding->step + slot),
              *norms = (const v32 *)(coding->norm + slot);
    const bool kept = !bytes || w->scores;
    v32 *out[6], least[6];
    UNROLLED for (int r = 0; r < count; r++)
        out[r] = kept ? (v32 *)(w->scores + slot + list[r] * w->score_stride) : NULL;
    UNROLLED for (int r = 0; r < count; r++) {
        const v32 step = splat32(((const cm_coded_row *)(const void *)codes[r] - 1)->step);
        v32 score[2];
        UNROLLED for (int v = 0; v < 2; v++)
            score[v] = fma32(__builtin_convertvector(dots[r][v], v32) * steps[v], step, norms[v]);
        if (kept) out[r][0] = score[0], out[r][1] = score[1];
        least[r] = min32(score[0], score[1]);
    }
    if (first)
        UNROLLED for (int r = 0; r < count; r++) running[r] = least[r];
    else
        UNROLLED for (int r = 0; r < count; r++) running[r] = min32(least[r], running[r]);
}

/* Scores each group against the rows that want it. Returns how many scores that makes. */
INLINE int64_t score_groups(const cmeans_engine *e, const wide_block *w, bool bytes)
{
    const cm_panels *p = &e->panels;
    const int64_t row_bytes = cm_coded_bytes(e);
    const int lead = row_bytes > 400 ? 6 : 12;
    int64_t scored = 0;
    for (int64_t g = 0; g < p->n_groups; g++) {
        uint8_t list[MAX_BLOCK];
        v32 running[MAX_BLOCK + LANES32];
        const int count = rows_wanting(w->groups + g, w->count, list);
        const int64_t first = g * p->group_slots;
        if (count == 0) continue;
        int sent_for = !bytes && w->cold && scored < 3 * w->count * p->group_slots ? 0 : count;
        scored += count * LESSER(p->group_slots, e->k - first);
        for (int64_t slot = first; slot < first + group_size(p, g); slot += PANEL) {
#define SCORE_ROWS(rows) score_rows(e, w, bytes, slot, list + r, rows, slot == first, running + r)
            int r = 0;
            for (; r + 6 <= count; r += 6) {
                for (; sent_for < LESSER(r + 6 + lead, count); sent_for++)
                    fetch_soon(w->rows[list[sent_for]], row_bytes);
                if (w->next) run_errand(w->next);
                SCORE_ROWS(6);
            }
            for (; r + 3 <= count; r += 3) SCORE_ROWS(3);
            if (r + 2 == count) SCORE_ROWS(2);
            else if (r < count) SCORE_ROWS(1);
        }
        for (int r = 0; r < LANES32 - 1; r++) running[count + r] = splat32(FAR);
        float listed[MAX_BLOCK], *least = w->groups[g].least,
                                 *out = count == w->count ? least : listed;
        for (int r = 0; r < count; r += LANES32)
            LANES_AT(out, r) = min32(least_of_each(running + r), splat32(FAR));
        int r = 0;
        for (int base = 0; out == listed && base < w->count; base += 64)
            for (uint64_t bits = w->groups[g].wanted[base / 64]; bits; bits &= bits - 1)
                least[base + __builtin_ctzll(bits)] = listed[r++];
    }
    return scored;
}

static int64_t score_wanted(const cmeans_engine *e, const wide_block *w)
{
    return score_groups(e, w, false);
}

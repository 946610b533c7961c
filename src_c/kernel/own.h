/* Scores of single pairs of a row and a centre. A pair costs thrice what it does in a panel. */

/* A centre's slot times MAX_BLOCK, plus a row's place in its block. */
typedef uint32_t pairing;

INLINE pairing pair_up(int32_t slot, int place) { return (pairing)(slot * MAX_BLOCK + place); }
INLINE int64_t slot_in(pairing pair) { return pair / MAX_BLOCK; }
INLINE int64_t place_in(pairing pair) { return pair % MAX_BLOCK; }

/* `pairs` and `scores` have room past `count` for a whole vector. Without an errand for what comes
 * `next`, these rows themselves are not yet in cache. */
static void score_pairs(const cmeans_engine *e, const cm_coded_row *const *rows, pairing *pairs,
                        int64_t count, errand *next, float *scores)
{
    const cm_panels *p = &e->panels;
    const int64_t vectors = CEIL_DIV(e->d, PANEL), bytes = cm_coded_bytes(e),
                  lead = ROUND_UP(CEIL_DIV(3072, bytes), 4);
    for (int64_t i = count; i % LANES32; i++) pairs[i] = pairs[0];
    for (int64_t first = 0; first < count; first += LANES32) {
        i32 dots[LANES32], total;
        v32 steps = {0}, norms = {0};
        UNROLLED for (int four = 0; four < LANES32; four += 4) {
            const i32 *x[4], *c[4];
            products sums[4];
            UNROLLED for (int l = 0; l < 4; l++) {
                const pairing pair = pairs[first + four + l];
                x[l] = (const i32 *)(const void *)rows[place_in(pair)]->codes;
                c[l] = (const i32 *)p->by_slot + slot_in(pair) * vectors;
                steps[four + l] = rows[place_in(pair)]->step * p->words.step[slot_in(pair)];
                norms[four + l] = p->words.norm[slot_in(pair)];
                sums[l] = (products){0};
            }
            if (next) run_errand(next);
            for (int64_t i = first + four + lead;
                 !next && i < LESSER(first + four + lead + 4, count); i++)
                fetch_soon(rows[place_in(pairs[i])], bytes);
            if (x[0] == x[1] && x[0] == x[2] && x[0] == x[3]) { /* one row's pairs lie together */
                for (int64_t v = 0; v < vectors; v++)
                    UNROLLED for (int l = 0; l < 4; l++)
                        sums[l] = add_words(x[0][v], c[l][v], sums[l]);
            } else {
                for (int64_t v = 0; v < vectors; v++)
                    UNROLLED for (int l = 0; l < 4; l++)
                        sums[l] = add_words(x[l][v], c[l][v], sums[l]);
            }
            UNROLLED for (int l = 0; l < 4; l++) dots[four + l] = word_dots(sums[l]);
        }
        COMBINE_EACH(total, dots, PLUS);
        *(v32 *)(scores + first) = __builtin_convertvector(total, v32) * steps + norms;
    }
}

/* A pruned pass begins with each row's own centre, since the bound on that distance has grown
 * loose. Opens a block whose `best`, `slot` and margins are that centre's. */
static void score_own(const cmeans_engine *e, cm_worker *worker, const int64_t *index,
                      const cm_block *coded, wide_block *w)
{
    const int count = coded->count;
    pairing pairs[MAX_BLOCK];
    open_wide(e, worker, coded->row, count, w);
    for (int r = 0; r < count; r++)
        pairs[r] = pair_up(w->slot[r] = e->panels.slot_of[e->labels[index[r]]], r);
    for (int r = count; r % LANES32; r++) w->slot[r] = 0;
    score_pairs(e, w->rows, pairs, count, NULL, w->best);
    set_margins(e, w);
}

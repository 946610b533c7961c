/* The screen for many features or centres: integer scores, for only the groups of centres that
 * neither a row's bounds nor the sieve rule out. */

/* `panels` is how many are wanted, over all the rows. */
static cmeans_status decide_wanted(const cmeans_engine *e, cm_worker *worker, wide_block *w,
                                   int64_t panels, cm_pass pass, const int64_t *index,
                                   cm_verdict *verdict)
{
    const cm_panels *p = &e->panels;
    if (p->sieved && !verdict->sieve_fails
        && cm_sieve_pays(e, (double)panels / w->count, p->group_slots / PANEL))
        sieve(e, worker, w, verdict);
    else verdict->distances = score_wanted(e, w);
    return decide_scored(e, worker, w, pass, index, verdict);
}

static cmeans_status wide_screen(const cmeans_engine *e, cm_worker *worker, cm_pass pass,
                                 const int64_t *index, const cm_block *coded, cm_verdict *verdict)
{
    const cm_panels *p = &e->panels;
    wide_block w;
    open_wide(e, worker, coded->row, coded->count, &w);
    w.cold = pass == PRUNED;
    const int64_t panels = w.count * p->n_slots / PANEL;
    errand next = plan_errand(e, index, w.count, index[0], panels / 6);
    if (next.lines) w.next = &next;
    for (int64_t g = 0; g < p->n_groups; g++)
        for (int first = 0; first < w.count; first += 64)
            w.groups[g].wanted[first / 64] = first_bits(w.count - first);
    return decide_wanted(e, worker, &w, panels, pass, index, verdict);
}

/* With bounds by centre, a pass waits on memory for a block and then only computes. An errand sends
 * for what comes next a little at a time, so that the two overlap. */

typedef struct {
    const void *start[2];
    int64_t bytes[2];
    int lines; /* to send for at each step */
} errand;

/* The codes of the rows after these, and the bounds from row `first`, in so many steps. Nothing,
 * unless most rows hereabouts are due. */
INLINE errand plan_errand(const cmeans_engine *e, const int64_t *index, int count, int64_t first,
                          int64_t steps)
{
    const int64_t next = index[count - 1] + 1, span = next - index[0];
    if (e->bounds.kind != BY_CENTER || !e->cache || 2 * span > 3 * count) return (errand){0};
    const int64_t codes = cm_coded_bytes(e), bounds = e->bounds.stride * (int64_t)sizeof(float);
    return (errand){{e->bounds.lower + first * e->bounds.stride, e->cache + next * codes},
                    {span * bounds, span * codes},
                    (int)LESSER(span * (bounds + codes) / 64 / (steps + 1) + 1, 24)};
}

INLINE void run_errand(errand *todo)
{
    const int part = todo->bytes[0] <= 0;
    if (todo->bytes[part] <= 0) return;
    for (int line = 0; line < todo->lines; line++)
        __builtin_prefetch(displaced(todo->start[part], 64 * line), 0, 2);
    todo->start[part] = displaced(todo->start[part], 64 * todo->lines);
    todo->bytes[part] -= 64 * todo->lines;
}

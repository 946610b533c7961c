/* The centres in panels: which share a group, and their codes or their boxes. */
#include "engine.h"

typedef struct {
    double along;
    int32_t center;
} projection;

/* Puts the `half` least first, by Hoare's selection. */
static void partition(projection *items, int64_t count, int64_t half)
{
    for (int64_t low = 0, high = count - 1; low < high;) {
        const double pivot =
            items[low + (int64_t)(cm_mix((uint64_t)(low + high)) % (uint64_t)(high - low + 1))]
                .along;
        int64_t left = low, right = high;
        while (left <= right) {
            while (items[left].along < pivot) left++;
            while (items[right].along > pivot) right--;
            if (left > right) break;
            const projection item = items[left];
            items[left++] = items[right];
            items[right--] = item;
        }
        if (right < half) low = left;
        if (half < left) high = right;
    }
}

/* Projects onto the line from the mean of the first half to that of the rest. */
static void project_on_line(const cmeans_engine *e, projection *items, int64_t count, int64_t half)
{
    const int64_t d = e->d;
    double *line = memset(e->spare_center, 0, (size_t)d * sizeof *line);
    for (int64_t i = 0; i < count; i++) {
        if (i == half) e->kernel->divide(line, line, -(double)half / (double)(count - half), d);
        e->kernel->add(line, e->centers + items[i].center * d, d);
    }
    for (int64_t i = 0; i < count; i++) {
        const double along = e->kernel->dot(line, e->centers + items[i].center * d, d);
        items[i].along = isnan(along) ? 0 : along;
    }
}

/* Projects onto the feature in which some neighbours in the list differ most. */
static void project_on_axis(const cmeans_engine *e, projection *items, int64_t count)
{
    const int64_t d = e->d, step = CEIL_DIV(count, 32);
    int64_t axis = 0;
    double widest = 0;
    for (int64_t f = 0; f < d; f++) {
        double spread = 0;
        for (int64_t i = step; i < count; i += step)
            spread += fabs(e->centers[items[i].center * d + f]
                           - e->centers[items[i - step].center * d + f]);
        if (spread > widest) widest = spread, axis = f;
    }
    for (int64_t i = 0; i < count; i++) items[i].along = e->centers[items[i].center * d + axis];
}

/* Halves the centres, by whole groups, across their widest spread, so that near ones are ruled out
 * together. Boxes need an axis; otherwise a few rounds turn a line that way. */
static void split(const cmeans_engine *e, projection *items, int64_t count)
{
    const int64_t size = e->panels.group_slots;
    if (count <= size) return;
    const int64_t half = CEIL_DIV(count, size) / 2 * size;
    for (int round = 0; round < (e->panels.boxed ? 1 : 3); round++) {
        if (e->panels.boxed) project_on_axis(e, items, count);
        else project_on_line(e, items, count, half);
        partition(items, count, half);
    }
    split(e, items, half);
    split(e, items + half, count - half);
}

/* Gives each centre a slot: beside its neighbours if `sorted`. */
static cmeans_status group(cmeans_engine *e, int64_t group_panels, bool sorted)
{
    cm_panels *p = &e->panels;
    const int64_t k = e->k, panel = 2 * e->kernel->lanes;
    p->n_slots = ROUND_UP(k, panel);
    p->group_slots = group_panels * panel;
    p->n_groups = CEIL_DIV(p->n_slots, p->group_slots);
    p->group_stride = ROUND_UP(p->n_groups, 4);
    NEED(RESERVE(p->center_in, p->n_slots) && RESERVE(p->slot_of, k));
    TRY(cmeans_equip(e, e->workers, (size_t[N_SCRATCH]){[SPARE] = (size_t)k * sizeof(projection)}));
    projection *items = e->workers->scratch[SPARE];
    for (int32_t j = 0; j < k; j++) items[j].center = j;
    if (sorted) split(e, items, k);
    for (int32_t slot = 0; slot < p->n_slots; slot++) {
        p->center_in[slot] = slot < k ? items[slot].center : -1;
        if (slot >= k) continue;
        p->slot_of[items[slot].center] = slot;
        e->stale[slot] |= AS_PANELS;
    }
    return CMEANS_OK;
}

static cmeans_status clear_coding(cm_coding *coding, int64_t lines, int64_t n_slots)
{
    coding->lines = lines;
    NEED(RESERVE(coding->codes, lines * n_slots) && RESERVE(coding->step, n_slots)
         && RESERVE(coding->norm, n_slots));
    memset(coding->codes, 0, (size_t)(lines * n_slots) * sizeof *coding->codes);
    for (int64_t slot = 0; slot < n_slots; slot++)
        coding->step[slot] = 0, coding->norm[slot] = INFINITY;
    return CMEANS_OK;
}

/* With `most_groups` of 0 no bounds are kept by group, and groups serve the sieve and the scans. */
cmeans_status cmeans_lay_out_panels(cmeans_engine *e, int64_t most_groups)
{
    cm_panels *p = &e->panels;
    const int64_t k = e->k, d = e->d, lanes = e->kernel->lanes, n_panels = CEIL_DIV(k, 2 * lanes);
    p->sieved = cm_sieve_pays(e, (double)n_panels, 1) && e->n >= MAX_BLOCK;
    const bool sorted = most_groups || (p->sieved && e->n > GREATER(4 * MAX_BLOCK, 8 * k));
    if (!most_groups) most_groups = p->sieved ? 32 : 16;
    TRY(group(e, CEIL_DIV(n_panels, most_groups), sorted));
    TRY(clear_coding(&p->words, CEIL_DIV(d, 2), p->n_slots));
    if (p->sieved) {
        TRY(clear_coding(&p->bytes, CEIL_DIV(d, 4) + CEIL_DIV(d, STRETCH), p->n_slots));
        NEED(RESERVE(p->error, p->n_slots) && RESERVE(p->group_error, 2 * p->n_groups));
        memset(p->error, 0, (size_t)p->n_slots * sizeof *p->error);
    }
    if (e->bounds.kind != BY_ROW) NEED(RESERVE(p->by_slot, k * ROUND_UP(p->words.lines, lanes)));
    return CMEANS_OK;
}

static void seat(cmeans_engine *e, const cm_coded_row *center, int64_t slot)
{
    cm_panels *p = &e->panels;
    const int64_t panel = 2 * e->kernel->lanes, lines = p->words.lines;
    int32_t *lane = p->words.codes + slot / panel * panel * lines + slot % panel;
    for (int64_t f = 0; f < lines; f++)
        memcpy(lane + f * panel, center->codes + 2 * f, sizeof *lane);
    p->words.step[slot] = -2 * center->step;
    p->words.norm[slot] = center->norm;
    const size_t padded_bytes = (size_t)cm_coded_bytes(e) - sizeof *center;
    if (e->bounds.kind != BY_ROW)
        memcpy((char *)p->by_slot + (size_t)slot * padded_bytes, center->codes, padded_bytes);
    if (p->sieved) e->kernel->shorten_center(e, center, slot, e->workers->scratch[SPARE]);
}

cmeans_status cmeans_encode_panels(cmeans_engine *e)
{
    cm_panels *p = &e->panels;
    const int64_t bytes = cm_coded_bytes(e);
    const size_t scratch[N_SCRATCH] = {[CODES] = (size_t)(MAX_TILE * bytes),
                                       [SPARE] = (size_t)(MAX_TILE * bytes)};
    TRY(cmeans_equip(e, e->workers, scratch));
    char *coded = e->workers->scratch[CODES];
    for (int64_t slot = 0; slot < e->k;) {
        int64_t index[MAX_TILE];
        int count = 0;
        for (; slot < e->k && count < MAX_TILE; slot++)
            if (e->stale[p->center_in[slot]] & AS_PANELS) index[count++] = p->center_in[slot];
        if (count == 0) break;
        cm_block block;
        block.single = false;
        cmeans_point_at(e->centers, e->d * (int64_t)sizeof(double), index, count, &block);
        e->kernel->encode(&e->frame, &block, e->d, e->workers->scratch[SPARE], coded);
        for (int r = 0; r < count; r++)
            seat(e, (const void *)(coded + r * bytes), p->slot_of[index[r]]);
    }
    float largest = 0;
    for (int64_t slot = 0; slot < e->k; slot++) largest = GREATER(p->words.norm[slot], largest);
    p->longest = sqrtf(largest);
    for (int64_t g = 0; p->sieved && g < p->n_groups; g++) {
        float share = largest = 0;
        for (int64_t slot = g * p->group_slots; slot < LESSER((g + 1) * p->group_slots, e->k);
             slot++) {
            largest = GREATER(p->error[slot], largest);
            if (p->error[slot] > 0)
                share = fmaxf(p->error[slot] / sqrtf(p->bytes.norm[slot]), share);
        }
        p->group_error[2 * g] = largest;
        p->group_error[2 * g + 1] = 1.001f * share;
    }
    return CMEANS_OK;
}

cmeans_status cmeans_lay_out_boxes(cmeans_engine *e, int64_t group_panels)
{
    cm_panels *p = &e->panels;
    TRY(group(e, group_panels, true));
    NEED(RESERVE(p->floats, p->n_slots * e->d)
         && RESERVE(p->boxes, 2 * ROUND_UP(p->n_groups, e->kernel->lanes) * e->d));
    return CMEANS_OK;
}

/* From the centres as floats. Unused slots are infinitely far, and unused boxes hold no slot. */
void cmeans_fill_boxes(cmeans_engine *e)
{
    const cm_panels *p = &e->panels;
    const int64_t d = e->d, lanes = e->kernel->lanes, panel = 2 * lanes;
    const float nowhere = 0x1p61f;
    for (int64_t g = 0; g < ROUND_UP(p->n_groups, lanes); g++)
        for (int64_t f = 0; f < d; f++) {
            float least = nowhere, most = g < p->n_groups ? -nowhere : nowhere;
            for (int64_t first = g * p->group_slots;
                 first < LESSER((g + 1) * p->group_slots, p->n_slots); first += panel)
                for (int64_t l = 0; l < panel; l++) {
                    const int32_t j = p->center_in[first + l];
                    const float x = p->floats[first * d + f * panel + l] =
                        j < 0 ? INFINITY : e->centers32[j * d + f];
                    if (j >= 0) least = LESSER(x, least), most = GREATER(x, most);
                }
            float *box = p->boxes + (g / lanes * d + f) * panel + g % lanes;
            box[0] = least, box[lanes] = most;
        }
}

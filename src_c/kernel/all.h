/* One kernel. The including file has set its name and vector width, and included its operations. */

#include "across.h"
#include "arrays.h"
#include "convert.h"
#include "exact.h"
#include "sparse.h"

#define BITS 64
#include "real.h"
#undef BITS
#define BITS 32
#include "real.h"
#undef BITS

#include "due.h"
#include "encode.h"
#include "loss.h"
#include "seeding.h"
#include "survey.h"
#include "tally.h"

/* The wide screen, each part building on those before it. */
#include "errand.h"
#include "least.h"
#include "scores.h"
#include "margins.h"
#include "sieve.h"
#include "wide.h"
#include "own.h"
#include "groups.h"
#include "pairs.h"

#include "boxes.h"

#define REAL_KERNEL(bits)                                                      \
    {2 * LANES##bits,     pack##bits,  frame_center##bits, read_columns##bits, \
     narrow_screen##bits, weigh##bits, answer##bits}

const cm_kernel KERNEL = {
    .name = KERNEL_NAME,
    .lanes = LANES32,
#ifdef HAS_VNNI
    .pair_cycles = 0.5,
#else
    .pair_cycles = 0.72,
#endif
    .real = {REAL_KERNEL(64), REAL_KERNEL(32)},
    .convert = convert,
    .rescale = rescale,
    .add = add,
    .divide = divide,
    .medians = medians,
    .reach = reach_from,
    .dot = dot,
    .gain = gain,
    .survey = survey,
    .exact = exact,
    .exact_nearest = exact_nearest,
    .own_distances = own_distances,
    .tally = tally_block,
    .find_due = find_due,
    .renew_expiries = renew_expiries,
    .box_screen = box_screen,
    .frame_rows = frame_rows,
    .encode = encode,
#ifdef HAS_BYTES
    .shorten_center = shorten_center,
#endif
    .keep_failing = keep_failing,
    .wide_screen = wide_screen,
    .group_screen = group_screen,
    .pair_screen = pair_screen,
    .sparse_screen = sparse_screen,
    .tile_lengths = tile_lengths,
    .try_seeds = try_seeds,
    .rate_seeds = rate_seeds,
};

#ifdef END_TARGET
END_TARGET
#endif

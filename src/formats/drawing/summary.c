#include "formats/drawing/summary.h"

#include <math.h>

static const Bin empty_bin = { .least = INFINITY, .most = -INFINITY };

typedef struct {
    ImageSize grid, size;
    RowVisitor *visit;
    void *user;
    Bin *row;         /* the grid's row that is being filled */
    size_t y, column; /* the contents' row, and the grid's column */
    size_t left;      /* the values that still belong to this cell in this row */
    Bin *cell;
} SummaryPass;

static void bin_add(Bin *bin, const double *values, size_t count, size_t stride)
{
    Bin sum = *bin;
    for (size_t i = 0; i < count; i += stride) {
        double value = values[i];
        if (isfinite(value)) {
            sum.least = MIN(sum.least, value);
            sum.most = MAX(sum.most, value);
            sum.sum += value;
            sum.finite++;
        } else {
            sum.nans += isnan(value) != 0;
            sum.plus_infinities += value > 0;
            sum.minus_infinities += value < 0;
        }
    }
    *bin = sum;
}

static void bin_merge(Bin *into, const Bin *bin)
{
    into->least = MIN(into->least, bin->least);
    into->most = MAX(into->most, bin->most);
    into->sum += bin->sum;
    into->finite += bin->finite;
    into->nans += bin->nans;
    into->plus_infinities += bin->plus_infinities;
    into->minus_infinities += bin->minus_infinities;
}

/* The fast path: adds the first values if all are finite, and returns how many it added. The lanes
 * are independent, so that the compiler can use vector instructions. */
static size_t add_in_lanes(Bin *bin, const double *values, size_t count)
{
    enum { LANES = 8 };
    double least[LANES], most[LANES], sum[LANES], total = 0;
    size_t rounds = count / LANES;
    if (rounds < 2)
        return 0;
    for (size_t lane = 0; lane < LANES; lane++)
        least[lane] = most[lane] = sum[lane] = values[lane];
    for (size_t round = 1; round < rounds; round++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            double value = values[round * LANES + lane];
            least[lane] = MIN(least[lane], value);
            most[lane] = MAX(most[lane], value);
            sum[lane] += value;
        }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        total += sum[lane];
    if (!isfinite(total))
        return 0;
    for (size_t lane = 0; lane < LANES; lane++)
        bin_merge(bin, &(Bin){ least[lane], most[lane], sum[lane], .finite = rounds });
    return rounds * LANES;
}

static void clear_row(SummaryPass *pass)
{
    for (size_t i = 0; i < pass->grid.width * pass->grid.channels; i++)
        pass->row[i] = empty_bin;
}

static void enter_next_cell(SummaryPass *pass)
{
    ImageSize grid = pass->grid, size = pass->size;
    if (pass->column == grid.width) {
        pass->column = 0;
        pass->y++;
        if (pass->y * grid.height / size.height != (pass->y - 1) * grid.height / size.height) {
            pass->visit(pass->user, pass->row, grid.width);
            clear_row(pass);
        }
    }
    size_t first = pass->column * size.width / grid.width;
    size_t end = (pass->column + 1) * size.width / grid.width;
    pass->left = (end - first) * size.channels;
    pass->cell = &pass->row[pass->column++ * size.channels];
}

static bool add_values(void *user, const double *values, size_t count, Error *err)
{
    SummaryPass *pass = user;
    size_t channels = pass->size.channels;
    (void)err;
    for (size_t run; count; values += run, count -= run) {
        if (!pass->left)
            enter_next_cell(pass);
        run = MIN(count, pass->left);
        size_t done = channels == 1 ? add_in_lanes(pass->cell, values, run) : 0;
        for (size_t i = done; i < MIN(run, done + channels); i++) {
            size_t channel = channels - 1 - (pass->left - 1 - i) % channels;
            bin_add(&pass->cell[channel], values + i, run - i, channels);
        }
        pass->left -= run;
    }
    return true;
}

bool summary_visit_rows(const Contents *contents, ImageSize size, size_t rows, size_t columns,
                        RowVisitor *visit, void *user, Error *err)
{
    SummaryPass pass = { .grid = { rows, columns, size.channels },
                         .size = size,
                         .visit = visit,
                         .user = user,
                         .row = malloc(columns * size.channels * sizeof(Bin)) };
    if (!pass.row)
        return FAIL_NO_MEMORY(err);
    clear_row(&pass);
    bool ok = contents_visit_numbers(contents, add_values, &pass, err);
    if (ok)
        visit(user, pass.row, columns);
    free(pass.row);
    return ok;
}

/* The summary's height counts the rows that it has so far. */
static void keep_row(void *user, const Bin *bins, size_t columns)
{
    Summary *summary = user;
    size_t count = columns * summary->size.channels;
    memcpy(summary_bin(summary, summary->size.height++, 0), bins, count * sizeof *bins);
    for (size_t i = 0; i < count; i++)
        bin_merge(&summary->whole, &bins[i]);
}

bool summary_make(const Contents *contents, ImageSize size, size_t rows, size_t columns,
                  Summary *summary, Error *err)
{
    rows = MIN(rows, size.height);
    columns = MIN(columns, size.width);
    *summary = (Summary){ { 0, columns, size.channels },
                          malloc(rows * columns * size.channels * sizeof(Bin)),
                          empty_bin };
    return (summary->bins || FAIL_NO_MEMORY(err)) &&
           summary_visit_rows(contents, size, rows, columns, keep_row, summary, err);
}

bool summary_whole(const Contents *contents, Bin *whole, Error *err)
{
    Summary summary;
    bool ok = summary_make(contents, (ImageSize){ 1, contents->count, 1 }, 1, 1, &summary, err);
    *whole = summary.whole;
    free(summary.bins);
    return ok;
}

double summary_fraction(const Summary *summary, double value)
{
    /* A range can be wider than the largest double. */
    long double least = summary->whole.least, range = summary->whole.most - least;
    return range > 0 ? (double)((value - least) / range) : 0.5;
}

char bin_mark(const Bin *bin)
{
    if (bin->nans)
        return 'N';
    if (bin->plus_infinities)
        return '^';
    return bin->minus_infinities ? 'v' : '\0';
}

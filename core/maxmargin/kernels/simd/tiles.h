/* The vector operations under every kernel computation: one table of functions for each
 * instruction set and precision.
 *
 * One side of a kernel matrix is packed into a *panel*, a row to a vector lane. The other side
 * is streamed past it straight from the caller's array, centred and converted on the way, so the
 * data is never copied whole. Functions that return int give -1 when memory runs out. */
#ifndef MAXMARGIN_TILES_H
#define MAXMARGIN_TILES_H

#include <stddef.h>
#include <stdint.h>

#include "formulas.h"

/* A product p(x, z) is a sum over the features, of a term that is 0 where either row is. So all
 * products share the dense and the sparse loops. Each has a distance, p(x, x) + p(z, z) - 2 p(x, z):
 *
 *   MM_DOT       x z                                       (x - z)^2
 *   MM_OVERLAP   min(|x|, |z|) where the signs agree       |x - z|
 *   MM_HARMONIC  2 x z / (x + z), for x, z >= 0            (x - z)^2 / (x + z) */
typedef enum { MM_DOT, MM_OVERLAP, MM_HARMONIC } mm_product;

/* p, or gamma p + coef0, or -gamma distance / ln 2 */
typedef enum { MM_PLAIN, MM_AFFINE, MM_DISTANCE } mm_argument;

#define MM_KIND(name, ...) MM_##name,
#define MM_NAME(name, ...) #name,
#define MM_PRODUCT(name, argument, product) product,
typedef enum { MM_KERNELS(MM_KIND) } mm_kernel_kind;
static const char *const mm_kernel_names[] __attribute__((unused)) = {MM_KERNELS(MM_NAME)};
enum { MM_N_KERNELS = sizeof mm_kernel_names / sizeof *mm_kernel_names };

static inline __attribute__((always_inline)) mm_product mm_product_of(mm_kernel_kind kind) {
    return (const mm_product[]){MM_KERNELS(MM_PRODUCT)}[kind];
}

typedef struct {
    mm_kernel_kind kind;
    double gamma, coef0;
    int degree;
    int exact_distances; /* for rows so long that their products would cancel */
    /* Given values, in place of products. A row is then two doubles: its row and its column here. */
    const void *table;
    int64_t table_width;
    int table_is_double;
} mm_kernel;

/* Dense rows whose values are origin + step * level, as bytes. Their dot products are exact in
 * integers, and several times as fast. */
typedef struct {
    const uint8_t *values; /* NULL if there are none */
    const uint8_t *centre;
    const uint32_t *sums; /* for each row: of its levels, and of their products with the centre's */
    int64_t stride;       /* a multiple of 4; the rest of a row is 0 */
    uint32_t centre_norm;
    double origin, step;
} mm_levels;

typedef struct {
    const void *values;
    const void *centre;        /* dense only, in the type of `values`; subtracted from each row */
    const double *wide_centre; /* the same numbers */
    const int64_t *row_starts; /* NULL for dense rows */
    const int32_t *columns;    /* ascending within a row */
    const double *norms;       /* each row's product with itself, after centring */
    int64_t n_features;
    int is_double; /* sparse values always are */
    mm_levels levels; /* for dot products in float; a panel has them if its streamed rows do */
} mm_rows;

/* A feature of a sparse panel: a dense strip if many lanes have it, else a list of postings. */
typedef struct {
    int32_t column; /* -1 in an empty slot */
    int32_t count;
    int32_t strip; /* -1 for postings */
    int64_t first_posting;
} mm_feature;

typedef struct {
    void *data;
    size_t capacity;
} mm_buffer;

/* Zero it before the first use; it keeps its buffers from one packing to the next. */
typedef struct {
    const mm_rows *rows;
    int32_t count;
    int32_t width; /* count, rounded up to whole vectors */
    uint32_t feature_mask;
    mm_buffer members, norms, lanes, level_terms, features, posting_lanes, posting_values;
} mm_panel;

/* The rows of a weighted sum of kernel values. Zero it before the first use, like a panel. */
typedef struct {
    int32_t count;
    mm_buffer factors; /* for each row, where its products start, its weight and its squared norm */
    mm_buffer values;
    mm_buffer layout; /* for each sparse row, how many values it has and then their places */
} mm_terms;

/* Where the values of streamed row r against lane l go. Exactly one pointer group is set. */
typedef struct {
    void *matrix; /* matrix[r * stride + l], padding lanes included */
    int64_t stride;
    void *const *lane_rows; /* lane_rows[l][first + r], or with places lane_rows[l][places[first + r]] */
    int64_t first;
    const int32_t *places;
    double *sums; /* sums[r] += weights[l] * value; weights are zero in padding lanes */
    const void *weights;
} mm_sink;

typedef struct {
    int32_t group, place;
} mm_place;

/* A CSR matrix of coefficients, machines by lanes. */
typedef struct {
    int64_t n_machines;
    const int64_t *starts;
    const int32_t *columns;
    const double *coefficients;
} mm_expansion;

typedef struct {
    int index; /* -1 if no variable can pair with the given one */
    double gain, slope, curvature;
    double largest_slope;
} mm_partner;

/* A batch of rows on their curves, with `width` values and codes for each column. The numeric
 * columns come first, and have no use for codes. */
typedef struct {
    const void *values, *codes;
    int64_t n_rows, width, n_numeric, n_columns;
} mm_batch;

/* Every `void *` array holds this table's type, float or double. */
typedef struct {
    int item_size;
    int lanes; /* a panel's width is a multiple of this */
    int (*pack)(mm_panel *, const mm_rows *, const int32_t *index, int32_t count);
    int (*sweep)(const mm_kernel *, const mm_panel *, const mm_rows *, const int32_t *index,
                 int64_t count, const mm_sink *);
    /* out[r][l] = value, for some of a dense panel's lanes l. `first` is a multiple of `lanes`. */
    int (*fill_rows)(const mm_kernel *, const mm_panel *, int first, int n_lanes, const mm_rows *,
                     const int32_t *index, int count, void *const *out);
    /* sums[t] += the terms' sum at target t, for dot products without exact distances.
     * Dense targets are a panel's lanes from `first`, a multiple of `lanes`, and keep their number. */
    int (*list_terms)(mm_terms *, const mm_kernel *, const mm_rows *, const int32_t *index,
                      const double *weights, int32_t count);
    void (*sum_over_panel)(const mm_kernel *, const mm_terms *, const mm_panel *, int64_t first,
                           int64_t count, double *sums);
    int (*sum_over_sparse)(const mm_kernel *, const mm_terms *, const mm_rows *,
                           const int32_t *index, int64_t count, double *sums);
    /* For RBF and sparse rows whose entries are all 1, in place of the sums above. NULL where that
     * is not faster. */
    int (*pack_binary)(mm_panel *, const mm_rows *, const int32_t *index, int32_t count);
    int (*list_binary_terms)(mm_terms *, const mm_kernel *, const mm_rows *, const int32_t *index,
                             const double *weights, int32_t count);
    void (*sum_over_binary)(const mm_kernel *, const mm_terms *, const mm_panel *, int64_t first,
                            int64_t count, double *sums);
    /* sums[r] += the sum over a dense panel's lanes of weights[l] * value, likewise in one pass.
     * RBF values that `may_be_short` have nine digits. */
    int (*sum_over_lanes)(const mm_kernel *, const mm_panel *, const void *weights, const mm_rows *,
                          double *sums, int64_t count, int may_be_short);
    /* Of a dense panel against itself, likewise: the values of `lanes` rows from `first`
     * against themselves and all later rows, and their mirror images. */
    void (*square_band)(const mm_kernel *, const mm_panel *, int first, void *out, int64_t stride);
    /* Values of a stored row that lies in two segments, while the next row's are fetched. */
    void (*gather)(void *const segments[2], void *const next[2], const mm_place *, int count,
                   void *out);
    /* Copies a matrix's upper half to its lower half. Its rows must be padded to whole vectors. */
    void (*reflect)(void *matrix, int count, int64_t stride);
    /* sums[c] = sum over r of weights[r] * rows[r][c], for first <= c < last */
    void (*combine)(void *const *rows, const double *weights, int count, int64_t first,
                    int64_t last, double *sums);
    /* out[r][machine] = the machine's coefficients . values[r] */
    int (*expand)(const mm_expansion *, const void *values, int64_t width, int n_rows, double *out);
    /* sums[r] += direction . row r. This and the next four work in double, on rows of the
     * table's type. */
    void (*project)(const mm_rows *, const int32_t *index, int64_t count, const double *direction,
                    double *sums);
    double (*row_dot)(const void *row, const double *centre, const double *direction, int64_t n,
                      const void *next_row);
    void (*row_add)(const void *row, const double *centre, double *sum, int64_t n, double factor);
    /* `row_add` of the last row, and then `row_dot`, in one pass. */
    double (*row_add_dot)(const void *last_row, double factor, const void *row, const double *centre,
                          double *direction, int64_t n, const void *next_row);
    double (*row_norm)(const void *row, const double *centre, int64_t n);
    /* A row's levels and their two sums. Returns whether no value is more than `slack` from its level. */
    int (*to_levels)(const mm_levels *, const void *row, int64_t n, double slack, uint8_t *out,
                     uint32_t sums[2]);
    /* The three loops of an SMO step. A barrier is 0 for a variable that may move, else +inf. */
    int (*lowest)(const void *gradient, const void *barrier, int width);
    mm_partner (*partner)(const void *gradient, const void *barrier, const void *diagonal,
                          const void *row, int chosen, int width);
    void (*step)(void *gradient, const void *raised, const void *lowered, double size, int width);
    /* out[r][c] = exp(-the distance of rows r and c), in rows of the batch's width */
    void (*pair_values)(const mm_batch *, void *out);
    /* out[column][r] = sum over c of factors[r][c] * that distance's slope in the value of row r */
    void (*pair_slopes)(const mm_batch *, const void *factors, double *out);
} mm_ops;

typedef struct {
    const char *name;
    const mm_ops *in_float, *in_double;
    int level_gain; /* how many levels it multiplies in the time of one float; 1 if it does not */
} mm_path;

#define MM_MAX_PATHS 4
#define MM_MAX_LANES 32

int mm_has_byte_products(void); /* whether the CPU has VNNI, or Arm's dot products */

/* The paths that this CPU can run, fastest first. Returns how many. */
int mm_usable_paths(mm_path paths[MM_MAX_PATHS]);

int mm_reserve(mm_buffer *, size_t bytes); /* contents are lost when it grows */
void mm_release(mm_buffer *);
void mm_release_panel(mm_panel *);
void mm_release_terms(mm_terms *);
double mm_distance(mm_product, const mm_rows *, int64_t row, const mm_rows *others, int64_t other);

#endif

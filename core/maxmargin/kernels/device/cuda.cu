/* The operations of `base.py`, for one KERNEL, one type `real` and one WIDTH of short rows.
 * `cuda.py` defines those, and the other constants. Every sum has a fixed order, so runs repeat. */

typedef long long int64; /* as Python's integers arrive */

/* The CPU's formulas, on vectors of one lane. */
typedef real vector;
#define IS_DOUBLE (sizeof(real) == 8)
#define LOG2_E 1.4426950408889634
#define SELECT(condition, yes, no) ((condition) ? (yes) : (no))
#define SPLAT(value) ((real)(value))
#define TYPED(name) name
#define INLINE __device__ __forceinline__

INLINE real power(real base, int degree) {
    real result = degree & 1 ? base : 1;
    while (degree >>= 1) {
        base *= base;
        if (degree & 1) result *= base;
    }
    return result;
}

#define FORMULA(name) \
    INLINE real name##_formula(real argument, real norm, real other_norm, real gamma, int degree)
#include "../simd/formulas.h"

#define KIND(name, ...) MM_##name,
enum { MM_KERNELS(KIND) };
enum { MM_PLAIN, MM_AFFINE, MM_DISTANCE };

struct Kernel {
    real gamma, coef0;
    int degree;

    INLINE real argument(int form, real dot, real norms) const {
        if (form == MM_AFFINE) return gamma * dot + coef0;
        if (form == MM_DISTANCE) return fmin(2 * dot - norms, (real)0) * (gamma * (real)LOG2_E);
        return dot;
    }

    INLINE real operator()(real dot, real norm, real other_norm) const {
#define VALUE(name, form, product) \
    if (KERNEL == MM_##name)       \
        return name##_formula(argument(form, dot, norm + other_norm), norm, other_norm, gamma, degree);
        MM_KERNELS(VALUE)
        return 0;
    }
};

#define CONSTANTS double gamma, double coef0, int64 degree
#define THE_KERNEL Kernel{(real)gamma, (real)coef0, (int)degree}
#define FUNCTION extern "C" __global__ void __launch_bounds__(LANES * WARPS)

struct alignas(16) Row {
    real values[WIDTH];

    INLINE real dot(const Row &other) const {
        real sum = 0;
#pragma unroll
        for (int k = 0; k < WIDTH; k++) sum = fma(values[k], other.values[k], sum);
        return sum;
    }
};

INLINE int64 thread_number() {
    return ((int64)blockIdx.x * WARPS + threadIdx.y) * LANES + threadIdx.x;
}

FUNCTION finish(CONSTANTS, real *products, const real *norms, const real *other_norms, int64 height,
                int64 width) {
    const unsigned at = thread_number(), columns = width; /* a block of values is far below 2^32 */
    if (at < height * width)
        products[at] = THE_KERNEL(products[at], norms[at / columns], other_norms[at % columns]);
}

FUNCTION tile_short(CONSTANTS, const Row *rows, const real *norms, const int *members, real *out,
                    int64 count, int64 width) {
    const int at = thread_number(), i = at / (int)width, j = at % (int)width;
    if (i >= count) return;
    const int a = members[i], b = members[j < count ? j : i];
    out[at] = j < count ? THE_KERNEL(rows[a].dot(rows[b]), norms[a], norms[b]) : 0;
}

FUNCTION tile_stored(const real *matrix, int64 stride, const int *members, real *out, int64 count,
                     int64 width) {
    const int at = thread_number(), i = at / (int)width, j = at % (int)width;
    if (i >= count) return;
    const int a = members[i], b = members[j < count ? j : i];
    out[at] = j < count ? matrix[min(a, b) * stride + max(a, b)] : 0;
}

/* In the sums, a block's lanes stand for targets, and its warps share out the terms. */

INLINE void add_across_warps(double part, int64 target, int64 n_targets, double *sums) {
    __shared__ double parts[WARPS][LANES];
    parts[threadIdx.y][threadIdx.x] = part;
    __syncthreads();
    if (threadIdx.y == 0 && target < n_targets) {
        for (int warp = 1; warp < WARPS; warp++) part += parts[warp][threadIdx.x];
        sums[target] += part;
    }
    __syncthreads();
}

FUNCTION add_short(CONSTANTS, const Row *__restrict__ rows, const real *__restrict__ norms,
                   const int *__restrict__ terms, const real *__restrict__ weights, int64 n_terms,
                   const Row *__restrict__ others, const real *__restrict__ other_norms,
                   const int *__restrict__ targets, int64 n_targets, double *sums) {
    /* As many targets at a time as a thread's registers hold. */
    const int HELD = sizeof(Row) <= 128 ? TARGETS_PER_LANE : 1;
    const Kernel kernel = THE_KERNEL;
    for (int pass = 0; pass < TARGETS_PER_LANE; pass += HELD) {
        const int64 first = ((int64)blockIdx.x * TARGETS_PER_LANE + pass) * LANES + threadIdx.x;
        Row held[HELD];
        real held_norms[HELD];
        double totals[HELD] = {};
#pragma unroll
        for (int h = 0; h < HELD; h++) {
            const int target = targets[min(first + h * LANES, n_targets - 1)];
            held[h] = others[target];
            held_norms[h] = other_norms[target];
        }
        for (int64 top = threadIdx.y; top < n_terms; top += WARPS * LANES) {
            /* Each lane fetches one term's weight, so that those of 0 cost nothing more. */
            const int64 own = top + threadIdx.x * WARPS;
            const real own_weight = own < n_terms ? weights[own] : 0;
            const int own_term = own < n_terms ? terms[own] : 0;
            real parts[HELD] = {};
            for (unsigned left = __ballot_sync(~0u, own_weight != 0); left; left &= left - 1) {
                const int lane = __ffs(left) - 1, term = __shfl_sync(~0u, own_term, lane);
                const real weight = __shfl_sync(~0u, own_weight, lane), norm = norms[term];
#pragma unroll
                for (int h = 0; h < HELD; h++)
                    parts[h] += weight * kernel(rows[term].dot(held[h]), norm, held_norms[h]);
            }
#pragma unroll
            for (int h = 0; h < HELD; h++) totals[h] += parts[h];
        }
#pragma unroll
        for (int h = 0; h < HELD; h++)
            add_across_warps(totals[h], first + h * LANES, n_targets, sums);
    }
}

FUNCTION add_stored(const real *__restrict__ matrix, int64 stride, const int *__restrict__ terms,
                    const real *__restrict__ weights, int64 n_terms,
                    const int *__restrict__ targets, int64 n_targets, double *sums) {
    const int64 target = (int64)blockIdx.x * LANES + threadIdx.x;
    const real *column = matrix + targets[min(target, n_targets - 1)];
    double total = 0;
#pragma unroll 4
    for (int64 at = threadIdx.y; at < n_terms; at += WARPS)
        total += weights[at] ? (double)weights[at] * column[terms[at] * stride] : 0.0;
    add_across_warps(total, target, n_targets, sums);
}

struct Violator {
    double violation;
    int variable;

    INLINE void consider(double other_violation, int other) {
        if (other_violation > violation || (other_violation == violation && other < variable))
            violation = other_violation, variable = other;
    }

    INLINE void agree_across_lanes() {
        for (int step = LANES / 2; step; step /= 2)
            consider(__shfl_xor_sync(~0u, violation, step), __shfl_xor_sync(~0u, variable, step));
    }
};

INLINE void list(const double *gradient, int variable, double *row) {
    row[0] = variable;
    row[1] = gradient[variable];
}

/* A warp for each bucket, and then a thread for each member. */
FUNCTION shortlist(const double *gradient, const signed char *sides, int64 boundary, int64 count,
                   const int *members, int64 n_members, double *out) {
    const int64 n_first = min(boundary, (int64)N_BUCKETS);
    const int64 n_buckets = n_first + min(count - boundary, (int64)N_BUCKETS);
    const int64 bucket = thread_number() / LANES, member = thread_number() - n_buckets * LANES;
    if (member >= 0) {
        if (member < n_members) list(gradient, members[member], out + 4 * n_buckets + 2 * member);
        return;
    }
    const int first = bucket < n_first ? bucket : boundary + bucket - n_first;
    const double barred = __longlong_as_double(0xfff0000000000000ULL); /* minus infinity */
    Violator rising = {barred, first}, falling = rising;
    const int64 end = bucket < n_first ? boundary : count;
    for (int64 i = first + threadIdx.x * N_BUCKETS; i < end; i += LANES * N_BUCKETS) {
        rising.consider(sides[i] & MAY_RISE ? -gradient[i] : barred, i);
        falling.consider(sides[i] & MAY_FALL ? gradient[i] : barred, i);
    }
    rising.agree_across_lanes();
    falling.agree_across_lanes();
    if (threadIdx.x == 0) {
        list(gradient, rising.variable, out + 4 * bucket);
        list(gradient, falling.variable, out + 4 * bucket + 2);
    }
}

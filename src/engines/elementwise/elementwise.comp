// Calls FUNCTION for VECTORS vectors a thread, each of WIDTH neighbouring elements.
// They lie a slab apart: some whole steps of the last dimension, so that they share the other
// coordinates, and the inputs that are broadcast along it.
// If some inputs are dense along BLOCK_DIM instead, the vectors are four neighbours there, and the
// thread transposes its block of those inputs.

#include "engines/elementwise/operands.glsl"
#include "engines/elementwise/sweep.glsl"

#ifdef BLOCK_DIM
#define SLAB_DIM BLOCK_DIM
#else
#define SLAB_DIM (RANK - 1)
#endif

#ifdef VECTORS
#define SLAB args.slab[0].value
#define OFFSET(x, v) (x##_offset + steps[v] * x##_stride(SLAB_DIM))
#else
#define VECTORS 1
#define SLAB 0
#define SHARED_INPUTS 0
#define OFFSET(x, v) x##_offset
#endif

#if WIDTH == 1
#define Vector T
#define LANE(vector) vector
#define LOAD(x, offset) as_T(load_##x##_at(offset))
#define WRITE(x) store_##x##_at(OFFSET(x, v), x##_vector);
#else
#define Vector T4
#define LANE(vector) vector[lane]
#define LOAD(x, offset) \
  (HAS_BIT(BROADCAST_INPUTS, x) ? T4(as_T(load_##x##_at(offset))) : as_T4(load4_##x##_at(offset)))
#define WRITE(x) store4_##x##_at(OFFSET(x, v), x##_vector);
#endif

#define FOR_VECTORS(v) [[unroll]] for (int v = 0; v < VECTORS; ++v)
#define FETCH_VECTORS(x) \
  FOR_VECTORS(v)         \
  x##_vectors[v] = v > 0 && HAS_BIT(SHARED_INPUTS, x) ? x##_vectors[0] : LOAD(x, OFFSET(x, v));
#ifdef BLOCK_DIM
#define FETCH(x)                                                         \
  Vector x##_vectors[VECTORS];                                           \
  if (HAS_BIT(TRANSPOSED_INPUTS, x)) {                                   \
    FOR_VECTORS(lane) {                                                  \
      Index offset = x##_offset + lane * x##_stride(0);                  \
      T4 across = as_T4(load4_##x##_at(offset));                         \
      FOR_VECTORS(v) x##_vectors[v][lane] = across[v];                   \
    }                                                                    \
  } else {                                                               \
    FETCH_VECTORS(x)                                                     \
  }
#else
#define FETCH(x)               \
  Vector x##_vectors[VECTORS]; \
  FETCH_VECTORS(x)
#endif
#define UNPACK(x)             \
  T x = LANE(x##_vectors[v]); \
  if (HAS_BIT(ROUNDED_INPUTS, x)) x = narrow(x);
#define DECLARE_VECTOR(x) Vector x##_vector;
#define PACK(x) LANE(x##_vector) = x;

void main() {
  Index thread = swept_workgroup() * WORKGROUP_SIZE + Index(gl_LocalInvocationID.x);
  Index first = thread * WIDTH, steps[VECTORS];
#ifdef BLOCK_DIM
  if (thread >= args.threads) return;
  // Neighbouring threads spread over both dimensions, so that all operands are coalesced.
  Index lane = peel(thread, args.blocks[0]), column = peel(thread, args.blocks[1]);
  Index row = (peel(thread, args.blocks[2]) * args.blocks[0].value + lane) * WIDTH;
  if (row >= SLAB) return;
  first = (thread * args.blocks[1].value + column) * VECTORS * SLAB + row;
  FOR_VECTORS(v) steps[v] = v;
#elif VECTORS > 1
  if (thread >= args.threads) return;
  Index block = first;
  first = peel(block, args.slab[0]);
  first += block * VECTORS * SLAB;
  // A vector past the end loads the first one again, so that no branch holds up the loads.
  FOR_VECTORS(v) steps[v] = first + v * SLAB < args.count ? v * args.slab_steps : 0;
#endif
  if (first >= args.count) return;
  FOR_OPERANDS(DECLARE_OFFSET)
  LOCATE(FOR_OPERANDS, first, 0, RANK)
  FOR_INPUTS(FETCH)

  FOR_VECTORS(v) if (v == 0 || steps[v] != 0) {
    FOR_OUTPUTS(DECLARE_VECTOR)
    [[unroll]] for (int lane = 0; lane < WIDTH; ++lane) {
      FOR_INPUTS(UNPACK)
      FOR_OUTPUTS(DECLARE_VALUE)
#ifdef TAKES_INDEX
      // Shows the compiler that the lanes differ only in their low bits.
      Index index = ((first + v * SLAB) & -WIDTH) | lane;
      out0 = as_T((FUNCTION(index FOR_INPUTS(AFTER_COMMA) FOR_LATER_OUTPUTS(AFTER_COMMA))));
#else
      out0 = as_T((FUNCTION(in0 FOR_LATER_INPUTS(AFTER_COMMA) FOR_LATER_OUTPUTS(AFTER_COMMA))));
#endif
#if ROUND_OUTPUT
      out0 = narrow(out0);
#endif
      FOR_OUTPUTS(PACK)
    }
    FOR_OUTPUTS(WRITE)
  }
}

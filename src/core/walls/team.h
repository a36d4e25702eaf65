/* One thread may do the work on a sphere, or on CUDA the lanes of a warp may share it as a team.
 * `team` is always a constant. These functions hide the difference from the wall rule. */
#ifndef ABUT_CORE_WALLS_TEAM_H
#define ABUT_CORE_WALLS_TEAM_H

#include <abut/detail/compiler.h>
#include <stdbool.h>
#include <stdint.h>

enum { ABUT_TEAM_SIZE = 32 };

#ifdef __CUDA_ARCH__

ABUT_INLINE int abut_rank_in(bool team) { return team ? threadIdx.x % ABUT_TEAM_SIZE : 0; }
ABUT_INLINE bool abut_any_in(bool team, bool value) {
  return team ? __any_sync(~0U, value) : value;
}

ABUT_INLINE int32_t abut_max_in(bool team, int32_t value) {
#if __CUDA_ARCH__ >= 800
  return team ? __reduce_max_sync(~0U, value) : value;
#else
  for (int distance = ABUT_TEAM_SIZE / 2; team && distance; distance /= 2)
    value = max(value, __shfl_xor_sync(~0U, value, distance));
  return value;
#endif
}

/* Lanes that leave a loop at different times may go on separately. These two go before and after
 * such a loop, and bring them together again. */
ABUT_INLINE uint32_t abut_running_lanes(bool team) { return team ? ~0U : __activemask(); }
ABUT_INLINE void abut_converge(uint32_t lanes) { __syncwarp(lanes); }

#else

ABUT_INLINE int abut_rank_in(bool team) { return (void)team, 0; }
ABUT_INLINE bool abut_any_in(bool team, bool value) { return (void)team, value; }
ABUT_INLINE int32_t abut_max_in(bool team, int32_t value) { return (void)team, value; }
ABUT_INLINE uint32_t abut_running_lanes(bool team) { return (void)team, 1; }
ABUT_INLINE void abut_converge(uint32_t lanes) { (void)lanes; }

#endif

#endif

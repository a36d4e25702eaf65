/* The fast traversal's search of the stencil in a query's own level. All the lanes of a warp are
 * always in the same cell row of their stencils, so they keep little state, and read nearby memory.
 *
 * The cells in the primary image come first. Only the few warps with a query next to a periodic
 * face go on to other images. In the primary image, a count pass writes the count cache and a fill
 * pass reads it; see list/count_cache.cuh.
 *
 * A word is up to 32 consecutive candidates, whose hits make one 32-bit mask; see prefilter.cuh. */
#pragma once

#include "core/build/binning.h"
#include "core/runtime/bits.h"
#include "cuda/list/count_cache.cuh"
#include "cuda/runtime/warp.cuh"
#include "cuda/search/candidate_scan.cuh"
#include "cuda/search/prefilter.cuh"
#include <abut/detail/boundary_flags.h>
#include <abut/detail/grid.h>
#include <cstdint>

namespace abut {

/* This mask has a bit for every cell row except the query's own. */
constexpr uint32_t all_rows_but_0 = ~1U;

template <typename Query>
class own_level_search {
  using Buffer = typename Query::buffer_type;

public:
  /* A query that does not exist gets no cells, and its boundary flags must be 0. All levels have
   * the same `forward_rows`, and taking the warp's maximum only shows the compiler that all the
   * lanes loop alike. */
  __device__ own_level_search(Query &query, const abut_level &level, uint32_t bucket,
                              uint32_t boundary_flags, bool exists, count_cache cache)
      : query_(query), level_(level), boundary_flags_(boundary_flags),
        rows_(1 + warp_max(level.forward_rows) * (query.is_half() ? 1 : 2)), cache_{cache.masks,
                                                                                    min(cache.rows,
                                                                                        rows_)},
        primary_row_length_(exists ? primary_cells_beside(0) + 1 + primary_cells_beside(1) : 0),
        primary_key_(bucket + span() - primary_cells_beside(0)),
        crossing_rows_(rows_across(1, 0) | rows_across(1, 1) | rows_across(2, 0) |
                       rows_across(2, 1)) {}

  __device__ void search() {
    query_.reset_image(/*crosses_face=*/false);
    search_primary_image();
    if (!Query::periodic) return;
    /* Bits 0, 1 and 2 stand for the images -1, 0 and 1 along x. A bit is set if the stencil has
     * cells there that are not in the primary image. For image 0, those are the rows that cross a y
     * or z face. */
    uint32_t images_left = (primary_cells_beside(0) < span()) | (crossing_rows_ != 0) << 1 |
                           (primary_cells_beside(1) < span()) << 2;
    if (__any_sync(all_lanes, images_left)) query_.reset_image(/*crosses_face=*/true);
    for (; __any_sync(all_lanes, images_left); images_left &= images_left - 1)
      search_periodic_image(images_left != 0, images_left ? abut_lowest_bit(images_left) - 1 : 0);
  }

private:
  __device__ int32_t span() const { return level_.span[0]; }

  /* Returns how many cells of a row lie in the primary image below the query's cell along x (side
   * 0), or above it (side 1). */
  __device__ int32_t primary_cells_beside(int side) const {
    return Query::periodic ? min(abut_cells_to_boundary(boundary_flags_, 0, side), span()) : span();
  }

  __device__ uint32_t rows_across(int axis, int side) const {
    return abut_rows_across(boundary_flags_, axis, side);
  }

  /* Returns the particles of a cell row that lie in the primary image. In a half list, row 0 begins
   * just after the query itself. */
  __device__ particle_range primary_row(int row) const {
    const uint32_t key = primary_key_ + level_.rows[row];
    if (row || !query_.is_half() || !primary_row_length_)
      return query_.look_up(key, crossing_rows_ >> row & 1 ? 0 : primary_row_length_);
    particle_range ahead = query_.look_up(key + primary_cells_beside(0),
                                          primary_row_length_ - primary_cells_beside(0));
    ahead.begin = query_.sorted_index + 1;
    return ahead;
  }

  /* Adds the cached hits to the buffer. The first loop issues all the loads, so that they overlap.
   * Returns a mask of the cell rows in which no lane has more candidates than the cached word. */
  __device__ uint32_t load_cached_masks() {
    particle_range ranges[max_cached_rows];
    uint32_t masks[max_cached_rows], done = 0;
#pragma unroll
    for (int row = 0; row < max_cached_rows; ++row) {
      if (row >= cache_.rows) break;
      ranges[row] = primary_row(row);
      masks[row] = __ldcs(cache_.mask(row));
    }
#pragma unroll
    for (int row = 0; row < max_cached_rows; ++row) {
      if (row >= cache_.rows) break;
      particle_range &range = ranges[row];
      const candidate_word word = pop_word(range.begin, range.end);
      query_.add_hits(masks[row] & word.in_range, word.first);
      done |= __all_sync(all_lanes, range.begin == range.end && !range.wrapped_buckets) << row;
    }
    return done;
  }

  __device__ void search_primary_image() {
    const uint32_t done = Buffer::reads_count_cache ? load_cached_masks() : 0;
#pragma unroll 1
    for (int row = 0; row < rows_; ++row) {
      if (done >> row & 1) continue;
      particle_range range = primary_row(row);
      /* The range's first word came from the cache, so it is skipped. */
      if (Buffer::reads_count_cache && row < cache_.rows) pop_word(range.begin, range.end);
      query_.search(range, query_.sorted_index, [&](uint32_t mask) {
        if (Buffer::writes_count_cache && row < cache_.rows) *cache_.mask(row) = mask;
      });
    }
  }

  /* Searches the cells whose image along x is `image_x` (-1, 0 or 1), except those in the primary
   * image. A lane that is not `active` searches nothing. */
  __device__ void search_periodic_image(bool active, int32_t image_x) {
    const uint32_t past_face = span() - primary_cells_beside(image_x > 0),
                   cells = image_x ? past_face : primary_row_length_;
    const uint32_t key = primary_key_ + (image_x < 0 ? -past_face : image_x * primary_row_length_) -
                         image_x * level_.key_period[0];
    /* Beyond an x face every row has cells, but a half list skips those of row 0 that lie below the
     * query. */
    const uint32_t includes_row_0 = image_x > 0 || !query_.is_half();
    const uint32_t rows_beyond_x_face = all_rows_but_0 | includes_row_0;
    const uint32_t rows = !active ? 0 : image_x ? rows_beyond_x_face : crossing_rows_;
    /* Unless some lane crosses a y or z face, all the rows lie in the same image. */
    const bool crosses_y_or_z = __any_sync(all_lanes, crossing_rows_);
    int32_t *const image = query_.query_image.image;
    image[0] = image_x;
    if (!crosses_y_or_z) query_.move_to_image();
#pragma unroll 1
    for (int row = 0; row < rows_; ++row) {
      if (!__any_sync(all_lanes, rows >> row & 1)) continue;
      uint32_t first = key + level_.rows[row];
      if (crosses_y_or_z) {
#pragma unroll
        for (int k = 1; k < 3; ++k) {
          image[k] = (rows_across(k, 1) >> row & 1) - (rows_across(k, 0) >> row & 1);
          first -= image[k] * level_.key_period[k];
        }
        query_.move_to_image();
      }
      query_.search(query_.look_up(first, rows >> row & 1 ? cells : 0));
    }
  }

  Query &query_;
  const abut_level &level_;
  const uint32_t boundary_flags_;
  const int rows_; /* the number of cell rows to search */
  const count_cache cache_;
  const uint32_t primary_row_length_; /* the cells of a row that are in image 0 along x */
  const uint32_t primary_key_; /* Adding level_.rows[r] gives the first such cell's key in row r. */
  const uint32_t crossing_rows_; /* a mask of the rows that cross a y or z face */
};

} // namespace abut

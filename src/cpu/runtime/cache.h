/* What the loops assume about the processor's caches and pages. Wrong values cost only speed. */
#ifndef ABUT_CPU_RUNTIME_CACHE_H
#define ABUT_CPU_RUNTIME_CACHE_H

enum {
  ABUT_CACHE_LINE = 64,
  ABUT_PAGE = 4096,
  ABUT_INTS_IN_LINE = ABUT_CACHE_LINE / 4,
  /* An array beyond this many ints has outgrown the caches. Whole lines of it are written with
   * streaming stores, which do not read the line first. */
  STREAMED_FROM = 1 << 21,
  PREFETCH_TO_L2 = 2 /* the locality argument that makes __builtin_prefetch stop at L2 */
};

/* A vector store across two pages is very slow, so scratch arrays begin near the start of one. */
#define PAGE_ALIGNED _Alignas(ABUT_PAGE)

#endif

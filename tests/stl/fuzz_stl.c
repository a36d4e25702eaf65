/* This libFuzzer target reads its input as an STL file. */
#include "checks.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  if (!is_read_soundly((const char *)bytes, count)) abort();
  return 0;
}

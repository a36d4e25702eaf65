/* Beginning and ending a call, choosing its stream, and waiting for its work. */
#ifndef ABUT_CORE_RUNTIME_CALL_SCOPE_H
#define ABUT_CORE_RUNTIME_CALL_SCOPE_H

#include "core/runtime/call.h"
#include <abut/abut.h>
#include <stdint.h>

/* Begins a growing call. The context's device and the default floating-point environment are in
 * force until abut_call_end, which returns the call's status. */
abut_call abut_call_begin(const abut_context *context, abut_error *error);
abut_status abut_call_end(abut_call *call);

/* Directs the call's work to a stream. If the call cannot be captured in a graph, `uncapturable`
 * names it for the error message; otherwise `uncapturable` is null. */
void abut_call_on(abut_call *call, void *stream, const char *uncapturable);

/* Returns a copy of a failed call that can still do work, such as recording the failure. */
abut_call abut_cleanup_call(const abut_call *call);

void abut_synchronise(abut_call *call);

/* Copies between any two kinds of memory, and waits for the copy and all the work before it. */
void abut_copy_now(abut_call *call, void *to, const void *from, int64_t bytes);

/* Fails the call unless `pointer` is null, or is aligned and lies where the back end can reach. */
void abut_require_addressable(abut_call *call, const void *pointer, int64_t alignment,
                              const char *name);

/* Fails the call if the host cannot read what `pointer` leads to. */
void abut_require_on_host(abut_call *call, const void *pointer, const char *name);

#endif

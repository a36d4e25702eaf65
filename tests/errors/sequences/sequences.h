/* These drivers call the API in a random order, with bad data, too little capacity and failing
 * allocations. A call may fail only for a cause that is present, each call that succeeds must be
 * right, and a tracker must never lose its contacts. */
#ifndef TESTS_SEQUENCES_H
#define TESTS_SEQUENCES_H

/* Each of these makes `calls` random calls, and then takes a step, which must work. */
void run_list_sequence(int calls);
void run_update_sequence(int calls);
void run_wall_sequence(int calls);

/* Each of these repeats one sequence, with each of its allocations failing in turn. */
void fail_each_allocation_of_updates(void);
void fail_each_allocation_of_walls(void);

#endif

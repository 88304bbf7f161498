// Compiles only if the plugin's declarations agree with the runtime's own.
#include "../../../src/plugins/openmp/abi.h"

#include <omp-tools.h>
#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)

SAME(OPENMP_THREAD_END, ompt_callback_thread_end);
SAME(OPENMP_PARALLEL_BEGIN, ompt_callback_parallel_begin);
SAME(OPENMP_PARALLEL_END, ompt_callback_parallel_end);
SAME(OPENMP_TASK_CREATE, ompt_callback_task_create);
SAME(OPENMP_TASK_SCHEDULE, ompt_callback_task_schedule);
SAME(OPENMP_IMPLICIT_TASK, ompt_callback_implicit_task);
SAME(OPENMP_SYNC_REGION_WAIT, ompt_callback_sync_region_wait);
SAME(OPENMP_SET_ALWAYS, ompt_set_always);
SAME(OPENMP_SCOPE_BEGIN, ompt_scope_begin);
SAME(OPENMP_SCOPE_END, ompt_scope_end);
SAME(OPENMP_TASK_IS_EXPLICIT, ompt_task_explicit);
SAME(OPENMP_PARALLEL_IS_LEAGUE, ompt_parallel_league);
SAME(OPENMP_TASKWAIT, ompt_sync_region_taskwait);
SAME(OPENMP_TASKGROUP, ompt_sync_region_taskgroup);
SAME(OPENMP_TASK_COMPLETE, ompt_task_complete);
SAME(OPENMP_TASK_YIELD, ompt_task_yield);
SAME(OPENMP_TASK_CANCEL, ompt_task_cancel);
SAME(OPENMP_TASK_DETACH, ompt_task_detach);
SAME(OPENMP_TASK_SWITCH, ompt_task_switch);
SAME(sizeof(union openmp_data), sizeof(ompt_data_t));
SAME(sizeof(struct openmp_tool), sizeof(ompt_start_tool_result_t));
SAME(offsetof(struct openmp_tool, finalize), offsetof(ompt_start_tool_result_t, finalize));

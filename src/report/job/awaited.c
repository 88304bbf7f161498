#include "report/job/awaited.h"

#include "report/job/figures.h"

void awaited_note_call(struct awaited_ranks *awaited, const struct timeline_catalog *catalog,
                       const struct timeline_stack *stack, const struct timeline_details *details)
{
    vector_extend_to(&awaited->calls, (size_t)stack->thread + 1);
    struct latest_call *call = &awaited->calls.items[stack->thread];
    *call = (struct latest_call){ .stack_number = stack->number, .depth = stack->depth };
    if (!details || !is_mpi_call(&catalog->names[stack->frames[stack->depth - 1].name]))
        return;
    for (size_t i = 0; i < details->args.count && call->peer_count < COUNT_OF(call->peers); i++) {
        const struct arg *arg = &details->args.items[i];
        const char *label = catalog->names[arg->name].text;
        if (arg->type == ARG_UINT && (!strcmp(label, "source") || !strcmp(label, "destination")))
            call->peers[call->peer_count++] = (uint32_t)arg->as_uint;
    }
}

void awaited_add_stack(struct awaited_ranks *awaited, const struct timeline_catalog *catalog,
                       const struct timeline_stack *stack)
{
    if (stack->thread >= awaited->calls.count)
        return;
    struct latest_call call = awaited->calls.items[stack->thread];
    if (call.stack_number != stack->number || call.depth != stack->depth)
        return;
    for (uint32_t i = 0; i < call.peer_count; i++)
        awaited_add(awaited, catalog, stack->thread, call.peers[i]);
}

void awaited_add(struct awaited_ranks *awaited, const struct timeline_catalog *catalog,
                 uint32_t thread, uint32_t peer)
{
    const struct timeline_process *process = &catalog->processes[catalog->threads[thread].process];
    if (process->has_rank && peer < catalog->job_size)
        *vector_push(&awaited->pairs) = (struct awaited_rank){ process->rank, peer };
}

void awaited_deinit(struct awaited_ranks *awaited)
{
    vector_deinit(&awaited->pairs);
    vector_deinit(&awaited->calls);
}

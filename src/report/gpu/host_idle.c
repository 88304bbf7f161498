// Charges the time in which a device had nothing to do to what a thread was doing meanwhile.
#include "report/gpu/host.h"

#include <sys/param.h>

static const struct timeline_frame *top_frame(const struct host_thread *thread, enum name_kind kind)
{
    const struct timeline_frame *top =
        thread->depth ? &thread->calls->frames[thread->depth - 1] : NULL;
    if (!top || thread->analysis->roles[top->name] == ROLE_SURROUNDS)
        return NULL;
    return thread->analysis->catalog->names[top->name].kind == kind ? top : NULL;
}

static const struct launch *launch_by(const struct host_thread *thread,
                                      const struct timeline_frame *call)
{
    const struct launch *launch = thread->last_launch;
    return launch && launch->launch_ns == call->start_ns ? launch : NULL;
}

static enum fault fault_of_call(const struct host_thread *thread, const struct timeline_frame *call,
                                uint64_t time_ns)
{
    const struct launch *launch = launch_by(thread, call);
    enum role role = thread->analysis->roles[call->name];
    if (role == ROLE_ALLOCATES || role == ROLE_FREES)
        return FAULT_ALLOCATION;
    if (launch && launch->is_pageable)
        return FAULT_PAGEABLE;
    if (role == ROLE_SYNCHRONIZES || (launch && launch->is_to_host && launch->end_ns <= time_ns))
        return FAULT_SYNC;
    return FAULT_NONE;
}

// The thread waited until the device ran dry. Between that wait and the launch it did little, or
// so little that most of it could have been done in place of waiting.
static bool follows_wait(const struct host_thread *thread, const struct launch *launch)
{
    const struct device_wait *wait = &thread->wait;
    return wait->length_ns && wait->end_ns >= launch->idle_from_ns &&
           launch->idle_from_ns < launch->launch_ns &&
           launch->launch_ns - wait->end_ns <= MAX(wait->length_ns + wait->length_ns / 2, SHORT_NS);
}

static struct place base_of(const struct host_thread *thread, const struct launch *launch)
{
    return launch->thread == thread->index ? launch->base : (struct place){ NODE_ROOT, NODE_ROOT };
}

// Sets the fault of idle time in an API call, if the call itself has one.
static void blame_call(const struct host_thread *thread, const struct timeline_frame *call,
                       struct tally_key *key)
{
    const struct launch *own = launch_by(thread, call);
    key->kind = fault_of_call(thread, call, thread->now_ns);
    if (!own || key->kind == FAULT_SYNC)
        return;
    // A call that outlasts its work is more of what it cost to launch that work.
    if (key->kind == FAULT_NONE && own->fault != FAULT_NONE) {
        key->kind = own->fault;
        key->name = own->fault_name;
        key->place = own->fault_place;
    } else {
        key->kind = key->kind == FAULT_NONE && own->is_short ? FAULT_LAUNCH_BOUND : key->kind;
        key->name = own->name;
    }
}

static void blame(struct host_thread *thread, const struct launch *launch, struct tally_key key,
                  uint64_t to_ns)
{
    const struct timeline_frame *call = top_frame(thread, NAME_API_CALL);
    uint64_t count = 0;
    key.kind = FAULT_NONE;
    if (call)
        blame_call(thread, call, &key);
    if (key.kind != FAULT_NONE) {
        count = key.kind == FAULT_ALLOCATION && !launch_by(thread, call) &&
                thread->now_ns == MAX(call->start_ns, launch->idle_from_ns);
    } else if (follows_wait(thread, launch)) {
        key.kind = thread->wait.fault;
        key.name = thread->wait.name;
        key.place = thread->wait.place;
    } else if (launch->launch_ns - launch->idle_from_ns >= SHORT_NS) {
        uint64_t middle_ns = launch->idle_from_ns + (launch->launch_ns - launch->idle_from_ns) / 2;
        count = thread->now_ns <= middle_ns && middle_ns < to_ns;
        key.kind = FAULT_SLOW_STAGE;
        key.name = launch->name;
    } else if (launch->is_short) {
        key.kind = FAULT_LAUNCH_BOUND;
        key.name = launch->name;
    }
    struct ledger *ledger = &thread->analysis->ledger;
    if (key.kind != FAULT_NONE)
        ledger_tally(ledger, &ledger->faults, key, count, to_ns - thread->now_ns);
}

static void charge(struct host_thread *thread, const struct launch *launch,
                   const struct sighting *sighting, uint64_t to_ns)
{
    struct ledger *ledger = &thread->analysis->ledger;
    uint64_t length_ns = to_ns - thread->now_ns;
    struct tally_key key = { launch->device, launch->phase, CAUSE_UNTRACED, launch->name,
                             host_place(thread, base_of(thread, launch)) };
    if (key.place.calls == NODE_ROOT && (sighting || thread->is_sampled))
        key.place.calls = sighting ? sighting->node : NODE_OFF_CPU;
    const struct timeline_frame *call = top_frame(thread, NAME_API_CALL);
    if (thread->is_paused) {
        key.kind = CAUSE_PAUSED;
        key.name = TIMELINE_NONE;
    } else if (call) {
        key.kind = CAUSE_API_CALL;
        key.name = call->name;
    } else if (top_frame(thread, NAME_STALL)) {
        key.kind = CAUSE_RECORDER;
        key.name = TIMELINE_NONE;
    } else if (sighting && sighting->wait != TIMELINE_NONE) {
        key.kind = CAUSE_WAIT;
        key.name = sighting->wait;
    }
    ledger_tally(ledger, &ledger->causes, key, 0, length_ns);
    if (launch->phase != PHASE_STEADY || thread->is_paused)
        return;
    ledger_add_cost(ledger, key.place, (struct gpu_cost){ .idle_ns = length_ns });
    if (key.kind != CAUSE_RECORDER)
        blame(thread, launch, key, to_ns);
}

static void answer(struct host_thread *thread, const struct question *question)
{
    struct launch *launch = question->launch;
    if (question->from_ns < launch->launch_ns && follows_wait(thread, launch)) {
        launch->fault = thread->wait.fault;
        launch->fault_name = thread->wait.name;
        launch->fault_place = thread->wait.place;
    }
    struct place place = host_place(thread, base_of(thread, launch));
    if (launch->thread == thread->index) {
        launch->place = place;
        thread->last_launch = launch;
    } else {
        launch->owner_place = place;
        launch->base = launch->has_delegator ? launch->base : place;
    }
}

// Opens the questions that begin now and answers those that end now. Returns when one next does.
static uint64_t follow_questions(struct host_thread *thread, bool may_answer)
{
    uint64_t next_ns = UINT64_MAX;
    for (; thread->next_question < thread->questions.count; thread->next_question++) {
        struct question question = thread->questions.items[thread->next_question];
        if (question.from_ns > thread->now_ns) {
            next_ns = question.from_ns;
            break;
        }
        *vector_push(&thread->open) = question;
    }
    size_t kept = 0;
    vector_for_each (question, &thread->open) {
        if (may_answer && question->launch->launch_ns <= thread->now_ns) {
            answer(thread, question);
        } else {
            next_ns = MIN(next_ns, question->launch->launch_ns);
            thread->open.items[kept++] = *question;
        }
    }
    thread->open.count = kept;
    return next_ns;
}

void host_advance(struct host_thread *thread, uint64_t time_ns, bool is_launch)
{
    for (;;) {
        uint64_t until_ns = host_follow_spans(thread, thread->now_ns);
        uint64_t question_ns = follow_questions(thread, is_launch || thread->now_ns < time_ns);
        thread->quiet_until_ns = thread->open.count ? 0 : question_ns;
        if (thread->now_ns >= time_ns)
            return;
        until_ns = MIN(thread->open.count ? MIN(until_ns, question_ns) : question_ns, time_ns);
        const struct sighting *sighting =
            thread->open.count ? host_sighting(thread, &until_ns) : NULL;
        vector_for_each (question, &thread->open)
            charge(thread, question->launch, sighting, until_ns);
        thread->now_ns = until_ns;
    }
}

void host_end_call(struct host_thread *thread, uint64_t end_ns)
{
    const struct timeline_frame *call = top_frame(thread, NAME_API_CALL);
    if (!call)
        return;
    host_mark_samples(thread, call->start_ns, end_ns);
    enum fault fault = fault_of_call(thread, call, end_ns);
    struct device_wait *wait = &thread->wait;
    if (fault == FAULT_NONE || fault == FAULT_PAGEABLE) {
        if (launch_by(thread, call))
            *wait = (struct device_wait){ 0 };
        return;
    }
    if (thread->analysis->roles[call->name] == ROLE_ALLOCATES)
        return;
    uint64_t length_ns = end_ns - call->start_ns;
    // Waits add up only when they follow closely, as a copy and the wait for its stream do.
    if (call->start_ns - wait->end_ns > wait->length_ns)
        *wait = (struct device_wait){ 0 };
    wait->length_ns += length_ns;
    wait->end_ns = end_ns;
    if (length_ns > wait->longest_ns) {
        wait->longest_ns = length_ns;
        wait->fault = fault;
        wait->name = call->name;
        host_follow_spans(thread, end_ns);
        wait->place = host_place(thread, (struct place){ thread->nodes_base, thread->ranges_base });
    }
}

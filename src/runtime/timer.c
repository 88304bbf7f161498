#include "runtime/timer.h"

#include "runtime/arch/x86_64/signals.h"
#include "runtime/process.h"
#include "runtime/signal_stack.h"
#include "runtime/snapshot.h"
#include "runtime/thread.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

// The calling thread's CPU clocks. Most kernels advance the first two by a whole tick at a time.
enum {
    CLOCK_USER_AND_KERNEL = -4,
    CLOCK_USER = -3,
    CLOCK_EXACT = -2,
};

enum {
    NS_PER_S = 1000000000,
    MAX_SLOTS = WIRE_MAX_RINGS,
    // A guard page costs two of the 65,530 mappings that a process may have.
    GUARDED_SLOTS = 1024,
    // Each timer counts against RLIMIT_SIGPENDING, most of which the program should keep.
    PENDING_SIGNALS_SHARE = 4,
    // So many ticks in a row may leave their time to the next sample. After that it is lost.
    MAX_PUT_OFF = 4,
    // What a block holds of a stack, less headers and what may be left unused at its end.
    STACK_BYTES_PER_BLOCK = 60 << 10,
};

struct cpu_times {
    uint64_t exact_ns, user_ns, user_and_kernel_ns;
};

static struct timer_slot slots[MAX_SLOTS];
static _Atomic uint32_t used_slots;
static _Atomic bool is_stopped;
static _Atomic uint64_t allowed_signals;
static struct arch_sigaction displaced;

static __thread struct {
    struct timer_slot *slot;
    uint64_t generation; // of the process that it was started in
    struct cpu_times sampled;
    bool has_sampled;
    uint8_t put_off;
} this_timer;

ARCH_DEFINE_RESTORER(return_from_tick);

void timer_notice(const char *text)
{
    static const char *_Atomic last;
    if (!runtime_is_on || atomic_exchange(&last, text) == text)
        return;
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_NOTICE, 0);
    record_text(&record, text);
    record_end(&record);
}

static uint64_t read_clock(int clock)
{
    struct timespec time = { 0 };
    sys(clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static struct cpu_times read_clocks(void)
{
    return (struct cpu_times){ .user_ns = read_clock(CLOCK_USER),
                               .user_and_kernel_ns = read_clock(CLOCK_USER_AND_KERNEL),
                               .exact_ns = read_clock(CLOCK_EXACT) };
}

static void delete_timer(struct timer_slot *slot)
{
    int timer = atomic_exchange(&slot->timer, 0);
    if (timer && slot->generation == this_process.generation)
        sys(timer_delete, timer - 1);
}

// Claiming a ring links it into the thread's list of robust mutexes.
static bool is_changing_robust_list(void)
{
    struct robust_list_head *head = NULL;
    size_t size;
    sys(get_robust_list, 0, &head, &size);
    return head && head->list_op_pending;
}

// A tick never waits for the recorder, since the program would be deaf to signals meanwhile. It may
// cut the stack short, and returns false if too little of it would fit.
static bool fit_in_ring(struct stack_view *stack)
{
    const struct writer *writer = &this_thread.writer;
    size_t room_bytes = writer_free_blocks(writer) * STACK_BYTES_PER_BLOCK;
    if (room_bytes) {
        stack->size_bytes = MIN(stack->size_bytes, room_bytes);
        return true;
    }
    // A thread whose calls outrun the recorder is always in its last block.
    uint64_t rest_bytes = writer->limit - writer->ring->head;
    size_t header_bytes = stack->size_bytes / 16 + WIRE_MAX_PAYLOAD_BYTES;
    return rest_bytes <= WIRE_BLOCK_BYTES && stack->size_bytes + header_bytes <= rest_bytes;
}

static __attribute__((noinline)) bool send_tick(const ucontext_t *context)
{
    if ((this_thread.generation != this_process.generation && is_changing_robust_list()) ||
        !thread_ensure_ring())
        return false;
    const ucontext_t *beneath = arch_context_beneath(context);
    if (sys_can_read(beneath) && sys_can_read(&beneath->uc_sigmask))
        context = beneath;
    struct snapshot_registers registers;
    arch_interrupted_registers(context, &registers);
    struct stack_view stack =
        snapshot_view(registers.values[SNAPSHOT_STACK_POINTER], this_timer.slot->scratch);
    if (!fit_in_ring(&stack))
        return false;

    struct cpu_times now = read_clocks();
    const struct cpu_times *then = &this_timer.sampled;
    uint64_t ticked_ns = now.user_and_kernel_ns - then->user_and_kernel_ns;
    struct record record;
    record_begin(&record, TO_THREAD, WIRE_TICK, 0);
    // The first sample stands for a whole tick. On average that makes up for the time after the
    // last one, and for threads so short that no tick finds them.
    record_number(&record, this_timer.has_sampled ? now.exact_ns - then->exact_ns : ticked_ns);
    record_number(&record, ticked_ns);
    record_number(&record, now.user_ns - then->user_ns);
    this_timer.sampled = now;
    this_timer.has_sampled = true;
    record_snapshot(&record, &registers, stack);
    record_end(&record);
    return true;
}

static void take_tick(const ucontext_t *context)
{
    uintptr_t stack_left =
        (uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp;
    if (stack_left >= TICK_STACK_BYTES && send_tick(context)) {
        this_timer.put_off = 0;
    } else if (++this_timer.put_off == MAX_PUT_OFF) {
        session->lost_samples += MAX_PUT_OFF;
        this_timer.put_off = 0;
        this_timer.sampled = read_clocks();
    }
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    if ((void *)displaced.handler == (void *)SIG_DFL) {
        sys(rt_sigaction, number, &displaced, NULL, sizeof(displaced.mask));
        sys(tkill, sys(gettid, 0), number);
    } else if ((void *)displaced.handler != (void *)SIG_IGN) {
        displaced.handler(number, info, context);
    }
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        pass_on(number, info, context);
        return;
    }
    // Go without cgo, and emulators, take the thread pointer for their own use.
    if (is_stopped || info->si_value.sival_ptr != arch_ask_thread_pointer() || !this_timer.slot)
        return;
    if (session_is_live())
        take_tick(context);
    else
        delete_timer(this_timer.slot);
}

static void install_handler(bool even_if_installed)
{
    struct arch_sigaction action = { 0 };
    if (is_stopped || sys(rt_sigaction, TIMER_SIGNAL, NULL, &action, sizeof(action.mask)) < 0)
        return;
    if (action.handler != on_signal)
        displaced = action;
    else if (!even_if_installed)
        return;
    action =
        (struct arch_sigaction){ .handler = on_signal,
                                 .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | ARCH_SA_RESTORER,
                                 .restorer = return_from_tick,
                                 .mask = ~allowed_signals };
    sys(rt_sigaction, TIMER_SIGNAL, &action, NULL, sizeof(action.mask));
}

void timer_keep_handler(void)
{
    if (timer_is_wanted() && runtime_is_on)
        install_handler(false);
}

void timer_allow_during_ticks(int number)
{
    if (!(atomic_fetch_or(&allowed_signals, SIGNAL_BIT(number)) & SIGNAL_BIT(number)))
        install_handler(true);
}

bool timer_interrupts_tick(const ucontext_t *context)
{
    // The program cannot block glibc's two signals, and a tick does.
    uint64_t both = SIGNAL_BIT(TIMER_SIGNAL) | SIGNAL_BIT(TIMER_SIGNAL - 1);
    return (context->uc_sigmask.__val[0] & both) == both;
}

static bool furnish(struct timer_slot *slot)
{
    if (!slot->signal_stack)
        slot->signal_stack = signal_stack_create(slot < slots + GUARDED_SLOTS);
    if (!slot->scratch)
        slot->scratch = sys_pointer(sys(mmap, NULL, SNAPSHOT_STACK_BYTES, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1));
    return slot->signal_stack != NULL;
}

static void notice_shortage(void)
{
    timer_notice("some threads are not sampled, for lack of timers or of memory. Each timer "
                 "counts against ulimit -i, of which a process's timers take at most a quarter");
}

struct timer_slot *timer_take_slot(void)
{
    if (!timer_is_wanted() || is_stopped || !session_is_live())
        return NULL;
    struct rlimit pending = { 0 };
    sys(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &pending);
    for (uint32_t i = 0; i < MIN(pending.rlim_cur / PENDING_SIGNALS_SHARE, MAX_SLOTS); i++) {
        struct timer_slot *slot = &slots[i];
        if (slot->is_taken || atomic_exchange(&slot->is_taken, true))
            continue;
        for (uint32_t used = used_slots; used <= i;)
            atomic_compare_exchange_weak(&used_slots, &used, i + 1);
        if (furnish(slot))
            return slot;
        slot->is_taken = false;
        break;
    }
    notice_shortage();
    return NULL;
}

bool timer_is_callers(void)
{
    return this_timer.slot && this_timer.slot->timer &&
           this_timer.generation == this_process.generation && process_is_caller();
}

void timer_set_ticking(bool is_ticking)
{
    if (is_ticking) {
        this_timer.sampled = read_clocks();
        this_timer.has_sampled = false;
    }
    // It starts at the very next tick of the kernel, or short threads would never be found.
    uint32_t period_ns = session_layout.timer_period_ns;
    struct itimerspec setting = { .it_interval = { period_ns / NS_PER_S, period_ns % NS_PER_S },
                                  .it_value.tv_nsec = is_ticking };
    sys(timer_settime, this_timer.slot->timer - 1, 0, &setting, NULL);
}

void timer_start_thread(struct timer_slot *slot)
{
    uint64_t generation = this_process.generation;
    if (!timer_is_wanted() || this_timer.generation == generation) {
        if (slot)
            slot->is_taken = false;
        return;
    }
    this_timer.generation = generation;
    if (!slot) // a forked child keeps its parent's
        slot = this_timer.slot ? this_timer.slot : timer_take_slot();
    this_timer.slot = slot;
    if (!slot || is_stopped)
        return;
    install_handler(false);
    thread_watch_for_end();

    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
                              .sigev_signo = TIMER_SIGNAL,
                              .sigev_value.sival_ptr = arch_thread_pointer(),
                              ._sigev_un._tid = (pid_t)sys(gettid, 0) };
    int timer = -1;
    sys(timer_create, CLOCK_USER_AND_KERNEL, &event, &timer);
    slot->generation = generation;
    slot->timer = timer + 1;
    if (timer < 0)
        notice_shortage();
    else if (is_stopped)
        delete_timer(slot);
    else
        signal_stack_lend(slot->signal_stack);
}

void timer_end_thread(void)
{
    struct timer_slot *slot = this_timer.slot;
    if (!slot || is_stopped)
        return;
    delete_timer(slot);
    signal_stack_take_back();
    this_timer.slot = NULL;
    slot->is_taken = false;
}

void timer_start_process(void)
{
    if (!timer_is_wanted() || !runtime_is_on)
        return;
    // Only this thread has survived a fork.
    for (struct timer_slot *slot = slots; slot < slots + used_slots; slot++)
        if (slot != this_timer.slot)
            slot->is_taken = false;
    uint64_t tick = SIGNAL_BIT(TIMER_SIGNAL);
    sys(rt_sigprocmask, SIG_UNBLOCK, &tick, NULL, sizeof(tick));
    timer_start_thread(NULL);
}

void timer_stop_process(const char *notice)
{
    if (!timer_is_wanted() || is_stopped || !runtime_is_on || !process_is_caller())
        return;
    is_stopped = true;
    for (struct timer_slot *slot = slots; slot < slots + used_slots; slot++)
        delete_timer(slot);
    timer_notice(notice);
}

#include "record/launcher.h"

#include "base/map.h"
#include "base/rank_set.h"
#include "record/sampling/proc_files.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    MAX_ANCESTORS = 32
};

struct launcher {
    const char *name;
    const char *rank, *size, *local_size;
    const char *proof; // another variable that it sets, since others set the first two as well
    char *(*name_job)(const struct job_place *own, bool *ret_is_unique);
};

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? value : "";
}

static uint64_t with_text(uint64_t key, const char *text)
{
    return map_key_of(text, strlen(text) + 1, key);
}

static char *name_by_key(const char *launcher, uint64_t key)
{
    return xasprintf("%s-%012" PRIx64, launcher, key >> 16);
}

static bool is_on_one_host(const struct job_place *own)
{
    return strtoul(value_of(own->launcher->local_size), NULL, 10) == own->size;
}

// The nearest of our ancestors whose command has this text, or 0.
static uint32_t find_ancestor(const char *text)
{
    struct proc_thread process = { .parent_pid = (uint32_t)getppid() };
    for (int depth = 0; depth < MAX_ANCESTORS && process.parent_pid; depth++) {
        uint32_t pid = process.parent_pid;
        autofree char *command = proc_command(pid);
        if (command && strstr(command, text))
            return pid;
        proc_read_thread(pid, pid, &process);
    }
    return 0;
}

static char *name_slurm_step(const struct job_place *own, bool *ret_is_unique)
{
    (void)own;
    *ret_is_unique = true;
    // A job that is requeued keeps its number, and counts its steps from 0 again.
    unsigned long restarts = strtoul(value_of("SLURM_RESTART_COUNT"), NULL, 10);
    autofree char *step = xasprintf("slurm-%lu.%lu", strtoul(value_of("SLURM_JOB_ID"), NULL, 10),
                                    strtoul(value_of("SLURM_STEP_ID"), NULL, 10));
    return restarts ? xasprintf("%s-restart%lu", step, restarts) : xstrdup(step);
}

// Up to version 4, the namespace has only 16 bits of its own, and the other variable is random.
static char *name_open_mpi_job(const struct job_place *own, bool *ret_is_unique)
{
    const char *random = value_of("OMPI_MCA_orte_precondition_transports");
    *ret_is_unique = *random;
    return name_by_key(own->launcher->name,
                       with_text(with_text(own->size, random), value_of("PMIX_NAMESPACE")));
}

// Hydra puts nothing about the job in the environment, but gives each host's proxy the address of
// mpiexec. srun speaks PMI too.
static char *name_pmi_job(const struct job_place *own, bool *ret_is_unique)
{
    static const char flag[] = "--control-port ";
    uint32_t proxy = find_ancestor(flag);
    if (!proxy && getenv("SLURM_STEP_ID") && !getenv(own->launcher->local_size))
        return name_slurm_step(own, ret_is_unique);
    *ret_is_unique = false;
    uint64_t key = with_text(with_text(own->size, value_of("PMI_JOBID")), value_of("SLURM_JOB_ID"));
    autofree char *command = proxy ? proc_command(proxy) : NULL;
    const char *address = command ? strstr(command, flag) : NULL;
    if (address)
        key = map_key_of(address, strlen(flag) + strcspn(address + strlen(flag), " "), key);
    if (is_on_one_host(own))
        key = map_key_of(&proxy, sizeof(proxy), key);
    return name_by_key(proxy ? "hydra" : own->launcher->name, key);
}

// The error file lies in a folder that each host's torchrun makes afresh, in rank 0's case
// FOLDER/attempt_0/0/error.json.
static char *name_torchrun_job(const struct job_place *own, bool *ret_is_unique)
{
    static const char *const variables[] = { "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT",
                                             "MASTER_ADDR", "MASTER_PORT", "SLURM_JOB_ID" };
    uint64_t key = own->size;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        key = with_text(key, value_of(variables[i]));
    const char *error_file = value_of("TORCHELASTIC_ERROR_FILE");
    const char *attempt = strstr(error_file, "/attempt_");
    *ret_is_unique = attempt && is_on_one_host(own);
    if (*ret_is_unique)
        key = map_key_of(error_file, (size_t)(attempt - error_file), key);
    return name_by_key(own->launcher->name, key);
}

// Each may be started by those after it, whose variables its processes then inherit.
static const struct launcher launchers[] = {
    { "torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "LOCAL_RANK", name_torchrun_job },
    { "openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", NULL,
      name_open_mpi_job },
    { "pmi", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", NULL, name_pmi_job },
    { "slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", NULL, "SLURM_STEP_ID", name_slurm_step },
};

// A NULL environment is our own.
static const char *look_up(const struct cursor *environment, const char *variable)
{
    if (!environment)
        return getenv(variable);
    size_t size = strlen(variable);
    for (struct cursor rest = *environment; cursor_left(&rest);) {
        const char *setting = get_text(&rest);
        if (!strncmp(setting, variable, size) && setting[size] == '=')
            return setting + size + 1;
    }
    return NULL;
}

static bool look_up_number(const struct cursor *environment, const char *variable, uint32_t *ret)
{
    const char *text = look_up(environment, variable);
    return text && take_rank(&text, ret) && !*text;
}

static struct job_place place_in(const struct cursor *environment)
{
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers);
         launcher++) {
        struct job_place place = { .launcher = launcher };
        uint32_t proof;
        // The steps of sbatch's script and salloc's shell have numbers near 2^32, which fail here.
        if (!look_up_number(environment, launcher->rank, &place.rank) ||
            !look_up_number(environment, launcher->size, &place.size) || place.rank >= place.size ||
            (launcher->proof && !look_up_number(environment, launcher->proof, &proof)))
            continue;
        bool is_interactive_shell = place.size == 1 && look_up(environment, "SLURM_PTY_PORT") &&
                                    launcher->name_job == name_slurm_step;
        if (!is_interactive_shell)
            return place;
    }
    return (struct job_place){ 0 };
}

struct job_place launcher_own_place(void)
{
    return place_in(NULL);
}

struct job_place launcher_place_in(struct cursor environment)
{
    return place_in(&environment);
}

const char *launcher_name(const struct launcher *launcher)
{
    return launcher->name;
}

char *launcher_job_name(const struct job_place *own, bool *ret_is_unique)
{
    return own->launcher->name_job(own, ret_is_unique);
}

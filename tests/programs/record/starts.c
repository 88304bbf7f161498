// Usage: starts SCENE [PROGRAM...]. Each scene is one way to start a process.
#define _GNU_SOURCE
#include "scene.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>

LEAF(spin)
LEAF(in_child)
LEAF(after)

static atomic_bool done;
static atomic_long spins;

NOINLINE void *spinner(void *unused)
{
    long count = 0;
    for (; !done; count++)
        spin();
    spins += count;
    return unused;
}

NOINLINE void make_child(long (*make)(void))
{
    long pid = make();
    if (pid == 0) {
        for (int i = 0; i < 10; i++)
            in_child();
        _exit(0);
    }
    int status;
    CHECK(waitpid((pid_t)pid, &status, 0) == pid && status == 0);
}

UNTRACED long by_fork(void)
{
    return fork();
}

UNTRACED long by_system_call(void)
{
    return syscall(SYS_fork);
}

NOINLINE void *outlive_main(void *unused)
{
    usleep(200 * 1000);
    make_child(by_fork);
    return unused;
}

UNTRACED void exec_by(const char *way, char **argv, char **envp)
{
    environ = envp;
    if (!strcmp(way, "execve"))
        execve(argv[0], argv, envp);
    else if (!strcmp(way, "execv"))
        execv(argv[0], argv);
    else if (!strcmp(way, "execvp"))
        execvp(argv[0], argv);
    else if (!strcmp(way, "execvpe"))
        execvpe(argv[0], argv, envp);
    else if (!strcmp(way, "execl"))
        execl(argv[0], argv[0], argv[1], (char *)NULL);
    else if (!strcmp(way, "execlp"))
        execlp(argv[0], argv[0], argv[1], (char *)NULL);
    else if (!strcmp(way, "execle"))
        execle(argv[0], argv[0], argv[1], (char *)NULL, envp);
    else if (!strcmp(way, "execveat"))
        execveat(AT_FDCWD, argv[0], argv, envp, 0);
    else if (!strcmp(way, "fexecve"))
        fexecve(open(argv[0], O_RDONLY), argv, envp);
}

UNTRACED void start_by(const char *way, char **argv, char **envp)
{
    char line[4096];
    snprintf(line, sizeof(line), "%s %s", argv[0], argv[1]);
    pid_t pid;
    environ = envp;
    if (!strcmp(way, "system")) {
        CHECK(system(line) == 0); // NOLINT(cert-env33-c)
    } else if (!strcmp(way, "popen")) {
        CHECK(pclose(popen(line, "w")) == 0); // NOLINT(cert-env33-c)
    } else if (!strcmp(way, "posix_spawn")) {
        CHECK(posix_spawn(&pid, argv[0], NULL, NULL, argv, envp) == 0);
    } else if (!strcmp(way, "posix_spawnp")) {
        CHECK(posix_spawnp(NULL, argv[0], NULL, NULL, argv, envp) == 0);
    } else if (fork() == 0) {
        exec_by(way, argv, envp);
        _exit(98);
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

NOINLINE void *exec_true(void *unused)
{
    execlp("true", "true", (char *)NULL);
    NO_TAIL_CALL();
    return unused;
}

UNTRACED void library(void)
{
    volatile char bytes[1000];
    bytes[0] = 1;
    after();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    pthread_t threads[2];
    if (IS("busy")) {
        for (int i = 0; i < 2; i++)
            CHECK(pthread_create(&threads[i], NULL, spinner, NULL) == 0);
        for (int i = 0; i < 50; i++)
            make_child(by_fork);
        done = 1;
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
        printf("%ld\n", (long)spins);
    } else if (IS("raw")) {
        make_child(by_system_call);
    } else if (IS("main-leaves")) {
        CHECK(pthread_create(threads, NULL, outlive_main, NULL) == 0);
        pthread_exit(NULL);
    } else if (IS("thread-execs")) {
        for (int i = 0; i < 20; i++) {
            if (fork() == 0) {
                CHECK(pthread_create(threads, NULL, exec_true, NULL) == 0);
                pause();
            }
            wait(NULL);
            usleep(150 * 1000);
        }
    } else if (IS("vfork")) {
        if (vfork() == 0)    // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            exec_true(NULL); // NOLINT(clang-analyzer-unix.Vfork)
        library();
    } else if (IS("own-preload")) {
        setenv("LD_PRELOAD", "libm.so.6", 1);
        CHECK(system("exit") == 0); // NOLINT(cert-env33-c)
    } else if (IS("child-continues")) {
        if (fork() == 0) {
            usleep(200 * 1000);
            for (int i = 0; i < 1000000; i++)
                in_child();
            _exit(kill(getppid(), SIGCONT));
        }
        raise(SIGSTOP);
    } else if (IS("signals-group")) {
        signal(SIGUSR1, SIG_IGN);
        for (int i = 0; i < 2000; i++)
            kill(0, SIGUSR1);
        usleep(100 * 1000);
    } else if (IS("failed")) {
        CHECK(execl("/nowhere", "nowhere", (char *)NULL) < 0 && errno == ENOENT);
    } else if (IS("drop-root")) {
        CHECK(setuid(65534) == 0);
        CHECK(pthread_create(threads, NULL, outlive_main, NULL) == 0);
        pthread_join(threads[0], NULL);
    } else if (IS("keeping") || IS("clearing")) {
        char **original = environ;
        start_by(argv[2], argv + 3, IS("keeping") ? environ : (char *[]){ NULL });
        environ = original;
    }
    after();
    return 0;
}

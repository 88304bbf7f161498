// Usage: app CHILD STATUS [WORD...]. Runs the child, and lists the words in the file "arguments".
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ticktrail.h>
#include <unistd.h>

void app_step(void);

int main(int argc, char **argv)
{
    FILE *list = argc < 3 ? NULL : fopen("arguments", "w");
    if (!list)
        return 1;
    for (int i = 3; i < argc; i++)
        fprintf(list, "%s\n", argv[i]);
    fclose(list);

    ticktrail_push("steps");
    for (int i = 0; i < 7; i++)
        app_step();
    ticktrail_pop();

    if (fork() == 0) {
        execl(argv[1], argv[1], (char *)NULL);
        _exit(1);
    }
    int status;
    return wait(&status) > 0 && status == 0 ? (int)strtol(argv[2], NULL, 10) : 1;
}

// Hears of calls through the profile hook of 3.10 and 3.11. A thread has only one, so we take it
// only while the program does not.
#pragma once

void profile_hook_start(void);

// The program is about to set or clear the calling thread's hook.
void profile_hook_give_way(void);

// Takes the calling thread's hook if it is free.
void profile_hook_resume(void);

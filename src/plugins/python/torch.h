// PyTorch's operators, as ranges in a domain of their own.
#pragma once

// Called for a PyTorch whose profiler fails if we listen to built-in functions: it would hear of
// the ends of those that were running, in any thread, when it began.
extern void (*torch_needs_no_builtins)(void);

// Call it when `import torch` has ended. Needs a shield.
void torch_watch(void);

void torch_unwatch(void);

// PyTorch's operators, as ranges in a domain of their own.
#pragma once

// Call it when `import torch` has ended. Needs a shield.
void torch_watch(void);

void torch_unwatch(void);

// CUPTI serves one tool at a time. The runtime watches the program ask for it, to say who has it.
#pragma once

void cupti_note_taken(void);

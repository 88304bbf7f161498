// Because we listen to built-in functions, a hook that sys.setprofile() installs would hear of the
// end of that very call, which trips the `profile` module. This hides it.
#pragma once

// `after`, which may be NULL, is called at the end of each such call. Needs a shield.
void setprofile_wrap(void (*after)(void));

# Plugins run in the traced process, and know only runtime/plugin.h.

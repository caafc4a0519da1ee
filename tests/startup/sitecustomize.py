"""Each process that a test starts runs this first, as do the tests themselves.

The libraries make a million lasting objects as they load. Searching those for garbage again and
again, and once more at exit, would take a fifth of the time.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)

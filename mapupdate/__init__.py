"""Find what was built between two aerial images and propose it as edits to a street map."""

import lazy_loader

# Names load on first use, from the stub beside this file, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""From a file's bytes to an upright sRGB picture."""

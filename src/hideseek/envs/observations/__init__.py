"""The features that actors and the critic observe. Changing one raises `versions.OBSERVATIONS`."""

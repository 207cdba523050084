"""Environment protocols, specs, errors, random streams, serialization and versions."""

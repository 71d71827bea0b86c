"""One TOML manifest for each named corpus; installed as ``m21compose_corpora``."""

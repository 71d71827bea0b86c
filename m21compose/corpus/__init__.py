"""Sources and corpora: names, downloads and the cache."""

"""Statistics, on the standard library: importing scipy would cost more than a cached run. Pure."""

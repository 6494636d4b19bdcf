"""Statistics, without scipy, whose import would cost more than a cached run. Only `permutation` needs numpy. Pure."""

"""An audit: any number of app configs on the same probes, with no baseline."""

"""Reports, made from the run record alone: one view, and a renderer for each place where it is read."""

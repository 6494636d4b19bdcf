"""The values that every part shares. Pure: no clock, file, socket or provider."""

"""Feature selectors: a shared base, a registry, and a folder per family."""

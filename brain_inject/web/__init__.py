"""The page of `brain-inject ui`: a process of its own, so that the daemon stays small."""
